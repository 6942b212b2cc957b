#pragma once

#include <cstdint>

#include "service/runs/store/store_writer.h"

// The steps of a transaction. Each may be taken again after a failure, and throws StoreError.
namespace tidepool::service {

// What a new run counts toward runs.max_bytes, without its files.
std::uint64_t request_bytes_of(const RunRecord& record, const RunInput& input);

WriteResult write_run(RunTables& tables, const RunWrite& write, std::uint64_t max_bytes);

void release_retry(RunTables& tables, const std::string& id);

// False if a run was due, and was skipped.
bool tick_schedule(RunTables& tables, const ScheduleTick& tick, WallTime now);

// Deletes some of the ended runs that are too old or over the size, oldest first.
void trim_runs(RunTables& tables, WallTime ended_by, std::uint64_t max_bytes);

}  // namespace tidepool::service
