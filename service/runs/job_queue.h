#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/time.h"
#include "service/runs/run_setup.h"
#include "service/runs/store/store.h"

namespace tidepool::service {

// Why a program could not be started.
struct StartTrouble {
  bool will_pass = false;  // A shortage, as of descriptors. Other causes get a time limit.
  std::string cause;
};

// Holds back a job's stored runs while their programs cannot be started.
class StartBackoff {
 public:
  // False if the trouble has lasted, so that the run is to be failed.
  bool note(StartTrouble trouble, core::Instant now) {
    using namespace std::chrono_literals;
    constexpr core::Duration kFirst = 250ms, kLongest = 4s, kGiveUpAfter = 20s;
    if (cause(now).empty()) *this = {};
    if (!failing_since_ && !trouble.will_pass) failing_since_ = now;
    cause_ = std::move(trouble.cause);
    const bool has_lasted = !trouble.will_pass && now - *failing_since_ >= kGiveUpAfter;
    if (now >= until_) {
      wait_ = has_lasted ? 0s : std::clamp(2 * wait_, kFirst, kLongest);
      until_ = now + wait_;
    }
    return !has_lasted;
  }

  // A program has run, so the trouble is over.
  void forget_cause() { cause_.clear(); }

  core::Instant until() const { return until_; }

  // Empty once nothing has failed to start for a while.
  std::string cause(core::Instant now) const {
    constexpr std::chrono::seconds kRemembered{70};  // A start may take a minute to fail.
    return now < until_ + kRemembered ? cause_ : "";
  }

 private:
  std::string cause_;
  std::optional<core::Instant> failing_since_;
  core::Instant until_ = core::Instant::min();
  core::Duration wait_{};
};

// One job's detached runs. They wait in the store, and only the first few are in its pool.
struct JobQueue {
  std::size_t window() const {
    return std::clamp<std::size_t>(2 * placement->settings->max_concurrent, 4, 256);
  }

  // A run on its way back to the store keeps its place, so none may pass it.
  bool may_feed(core::Instant now) const {
    return placement && returning == 0 && now >= backoff.until();
  }

  std::shared_ptr<const Placement> placement;  // Null unless the job is in force.
  bool has_been_in_force = false;
  JobTotals stored;
  std::size_t in_pool = 0, returning = 0;
  StartBackoff backoff;
  std::uint64_t launched = 0, refused_for_room = 0, failed_without_job = 0;
};

}  // namespace tidepool::service
