#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/settings.h"
#include "core/log.h"
#include "service/runs/model/run.h"
#include "service/runs/store/store.h"

namespace tidepool::service {

// A run that the server starts by itself.
struct NewRun {
  RunRecord record;
  RunInput input;
};

struct RunWrite {
  enum class Kind {
    add,      // A detached run that awaits its acknowledgement.
    update,   // Only if the store still has it.
    history,  // An attached run, which the store may not have yet.
  };

  Kind kind = Kind::update;
  RunRecord record;
  std::uint64_t version = 0;
  RunInput input;                // Only for `add`.
  bool repeats_failure = false;  // Only for `add`; see RunOrder.
  bool reads_input = false;      // The result is to carry the stored input.
  RunOutput output;
  std::optional<NewRun> notice;  // Of its failure, to be added in the same transaction.
};

struct WriteResult {
  enum class Outcome { saved, failed, missing, no_room, repeat, conflict };

  Outcome outcome = Outcome::missing;
  RunStatus first;  // The run that it repeats.
  RunInput input;
  bool has_output = false;  // It was not too large to keep.
  bool has_files = false;   // The store counts results in its folder.
};

// Makes a schedule known to the store, and gives it its run if one is due.
struct ScheduleTick {
  std::string key;
  WallTime since;
  std::optional<WallTime> due;
  NewRun run;
};

// All that waits for the store. It goes to the disk with one sync.
struct StoreBatch {
  Moment now;
  config::RunSettings settings;
  bool may_move = false;  // To the path of those settings.
  std::vector<RunWrite> writes;
  std::vector<std::string> retries;  // Runs that have backed off for long enough.
  std::vector<ScheduleTick> ticks;
  std::vector<std::string> old_schedules;

  // To be read afterwards, even if the writes failed.
  struct Window {
    std::size_t most = 0;
    bool with_backing_off = false;
  };
  std::map<std::string, Window> windows;  // The first in line of a job's queued runs.
  std::vector<std::string> fetches;
};

struct LoadedRun {
  RunRecord record;
  RunOutput output;
};

struct StoreReport {
  // The store after the writes.
  struct Contents {
    bool is_new = false;  // The store has been opened anew or lost since the last report.
    std::string newest_id;
    std::vector<LoadedRun> unsettled;

    StoreTotals totals;
    std::map<std::string, JobTotals> jobs;
    std::vector<ScheduleRecord> schedules;
    std::map<std::string, std::vector<RunRecord>> windows;
    std::map<std::string, RunRecord> fetched;
    std::optional<WallTime> first_end;
  };

  std::filesystem::path path;
  bool exists = false;
  std::vector<WriteResult> results;  // One for each write.
  bool has_failures = false;
  bool released_retries = false;
  std::optional<Contents> contents;  // Unless it could not be read.
  std::string error;                 // The store's trouble, which outlasts the batch that met it.
};

// The rules of what the store keeps: repeats, runs.max_bytes, expiry and schedules. For one thread.
class StoreWriter {
 public:
  explicit StoreWriter(Store& store) : store_(store) {}

  // Does not throw for anything that the store does.
  StoreReport commit(const StoreBatch& batch);

 private:
  void write(const StoreBatch& batch, StoreReport& report);
  StoreReport::Contents read(const StoreBatch& batch, bool is_new);

  template <typename Use>
  std::optional<StoreError::Kind> attempt(const StoreBatch& batch, Use use);

  Store& store_;
  std::filesystem::path path_;
  std::uint64_t reported_opening_ = 0;
  bool is_wanted_ = false;  // The file could not be made or opened for a write that needed it.

  std::string error_;
  core::Instant failed_at_;
  log::Throttle errors_;
};

}  // namespace tidepool::service
