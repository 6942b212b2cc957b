#pragma once

#include <map>
#include <memory>
#include <string>

#include "config/job_settings.h"
#include "service/api/tickets.h"
#include "service/runs/runs.h"

namespace tidepool::service {

using JobTable = std::map<std::string, config::JobSettings>;

// What the routes work with, under one version of the config. A request shares it until it is
// answered. Any thread.
struct ApiContext {
  Runs& runs;
  Tickets& tickets;
  JobTable jobs;
};

using SharedContext = std::shared_ptr<const ApiContext>;

}  // namespace tidepool::service
