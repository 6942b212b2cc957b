#pragma once

#include <map>
#include <memory>
#include <string>

#include "config/job_settings.h"
#include "net/http/exchange.h"
#include "service/runs/runs.h"

namespace tidepool::service {

using JobTable = std::map<std::string, config::JobSettings>;

// What the paths of the api listener mean, under one version of the config. Any I/O thread.
class Api {
 public:
  // `runs` must outlive every request.
  Api(Runs& runs, JobTable jobs)
      : runs_(runs), jobs_(std::make_shared<const JobTable>(std::move(jobs))) {}

  void operator()(net::Exchange& exchange) const;

 private:
  void call_job(net::Exchange& exchange, const std::string& name) const;
  void take_webhook(net::Exchange& exchange, const JobTable::value_type& job) const;
  void describe_jobs(net::Exchange& exchange) const;

  Runs& runs_;
  std::shared_ptr<const JobTable> jobs_;
};

}  // namespace tidepool::service
