#pragma once

#include <vector>

#include "net/routing/server_settings.h"
#include "service/runs/runs.h"

namespace tidepool::service {

// START, STATUS and the rest, for the work protocol. `jobs` are those of RUN.
std::vector<net::Command> run_verbs(Runs& runs, const std::vector<net::Target>& jobs);

}  // namespace tidepool::service
