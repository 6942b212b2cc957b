#pragma once

#include <vector>

#include "net/routing/server_settings.h"
#include "service/jobs/jobs.h"
#include "service/runs/runs.h"

namespace tidepool::service {

// RUN, START, STATUS and the rest, for the work protocol.
std::vector<net::Command> run_verbs(Runs& runs, const Jobs::ByName& jobs);

}  // namespace tidepool::service
