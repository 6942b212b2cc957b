#pragma once

#include <memory>
#include <string>

#include "service/api/api.h"

// Runs, over HTTP.
namespace tidepool::service {

// Answers 202 once the run is on disk.
void start_run(net::Exchange& exchange, Runs& runs, RunOrder order);

// Answers as an attached run would, but the run is stored, and outlives the connection.
void start_run_and_wait(net::Exchange& exchange, Runs& runs, RunOrder order,
                        const std::string& content_type);

// For a client that has signed in. False, with no answer, if the path is not under /runs.
bool serve_runs(net::Exchange& exchange, Runs& runs, const std::shared_ptr<const JobTable>& jobs);

}  // namespace tidepool::service
