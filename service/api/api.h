#pragma once

#include "net/routing/server_settings.h"
#include "service/api/tickets.h"
#include "service/jobs/jobs.h"
#include "service/runs/runs.h"

namespace tidepool::service {

// Offers the jobs and their runs to clients, as verbs of the work protocol and as HTTP routes. It
// must outlive the server, as must the runs.
class Api {
 public:
  explicit Api(Runs& runs) : runs_(runs) {}

  // Adds them to one version of the settings. A verb that is there already is left alone.
  void serve_jobs(net::ServerSettings& into, const Jobs::ByName& jobs, bool runs_jobs);

 private:
  Runs& runs_;
  Tickets tickets_;
};

}  // namespace tidepool::service
