#pragma once

#include <stop_token>
#include <vector>

#include "service/runs/store/store.h"

namespace tidepool::service {

// Throws SpoolError if its file is not there.
RunOutput output_of(RunTables& tables, const RunRecord& record);

// Those that the asker may read, newest first. It gives up early once it is abandoned.
std::vector<RunStatus> list_runs(RunTables& tables, const RunFilter& filter,
                                 const net::Principal& asker, const std::stop_token& abandoned);

}  // namespace tidepool::service
