#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/time.h"
#include "service/runs/model/run_record.h"

// The life of one run, attached or stored, as a pure function.
namespace tidepool::service {

// Waits are measured by the steady clock. The wall clock is only for what people read.
struct Moment {
  core::Instant steady;
  WallTime wall;
};

// How an attempt, or a run that had none, came to its end.
struct RunEnd {
  RunState state = RunState::failed;
  std::string error;
  std::optional<std::int64_t> exit_code;
  int answer_status = 0;
  bool output_is_json = false;
  std::vector<ResultFile> files;
};

struct Run {
  enum class Stage : std::uint8_t {
    storing,      // Detached, and not yet acknowledged.
    ready,        // Queued, and in no pool.
    backing_off,  // The same, until `retry_due`.
    in_pool,
    starting,  // A worker waits until the attempt is on disk, which is why none starts twice.
    running,
    ended,
  };

  bool is_saved() const { return !is_stored || saved_version == version; }

  // Nobody hears of a change to a detached run before the store has had its chance to keep it.
  bool may_be_shown() const {
    return !record.status.detached || !is_stored || tried_version == version;
  }

  RunRecord record;
  Stage stage = Stage::ready;
  bool is_stored = false;
  bool has_task = false;  // A pool has it, and its program may be alive whatever its stage.
  core::Instant retry_due;

  // Each change that the store must hear of is a new version. It is sent the whole run each time,
  // so writes can be merged, repeated and failed without an order to keep.
  std::uint64_t version = 0, tried_version = 0, saved_version = 0;
};

namespace run_event {

// Its turn to be given to a pool.
struct Placed {};

// A worker has it. An attached run is stored from here on if it is to be history.
struct Taken {
  bool keeps_history = false;
};

// It is to wait on disk after all, unless its program has been started.
struct PutBack {};

// Its program could not be started, so the attempt does not count.
struct NotStarted {};

// It was taken ahead of its turn and has not begun, so it is its pool's again.
struct GivenBack {};

// The attempt under way is over.
struct Finished {
  RunEnd end;
  std::size_t retries = 0;
};

// The run is over, wherever it is.
struct Ended {
  RunEnd end;
};

// A program that was cut short has exited, and left more output or result files.
struct Amended {
  std::vector<ResultFile> files;
};

// The pool has let go of it.
struct Returned {};

struct Written {
  std::uint64_t version = 0;
  bool succeeded = false;
};

// The store may have been replaced, so it is to be written again to learn whether it is there.
struct Doubted {};

// The store no longer has it.
struct Lost {};

}  // namespace run_event

using RunEvent =
    std::variant<run_event::Placed, run_event::Taken, run_event::PutBack, run_event::NotStarted,
                 run_event::GivenBack, run_event::Finished, run_event::Ended, run_event::Amended,
                 run_event::Returned, run_event::Written, run_event::Doubted, run_event::Lost>;

struct RunActions {
  bool submit = false;    // To its pool.
  bool withdraw = false;  // From its pool's queue.
  bool launch = false;    // The worker that has it starts its program.
  bool dismiss = false;   // That worker starts nothing.
  bool stop = false;      // Its program is asked to stop.
  bool write = false;
};

RunActions next_step(Run& run, RunEvent event, Moment now);

// A run as the store has it. One that is running there was running when a server died.
Run run_from_store(RunRecord record, Moment now);

}  // namespace tidepool::service
