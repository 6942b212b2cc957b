#pragma once

#include <cstddef>
#include <stop_token>
#include <vector>

#include "core/pool/packet.h"
#include "core/pool/progress.h"

namespace tidepool::core {

// The requests that a worker has taken to run in a row. All but run() needs its pool's mutex.
class Batch {
 public:
  // What came of some requests that have run.
  struct Tally {
    std::size_t ok = 0;
    std::size_t interrupted = 0;  // By their own account.
    std::size_t excused = 0;      // See Progress::excuse_failure().
    std::size_t failed = 0;       // With no excuse.
  };

  // Takes the slices, which have at most Progress::kMostRequests, and leaves an empty vector.
  void begin(std::vector<Slice>& slices, Instant now);

  // On the worker, without the mutex.
  void run();

  // Of its first request, before that has run.
  ResultSink& sink() const { return *slices_.front().packet->sink; }

  bool is_active() const { return unsettled() > 0; }
  std::size_t unsettled() const { return end_ - settled_; }

  // Lets no more requests start, and returns those that have not.
  std::vector<Slice> close();

  // While it runs, this must succeed before close(). See Progress::hold().
  bool try_close() { return progress_.try_close(); }

  // Once closed: turns the next `count` requests, which must have returned, into results.
  Tally settle(std::size_t count, std::vector<Result>& results);

  // Once closed: the last request to start.
  Slice last_started() const;

  // Returns the means to tell that request to stop. Its reply will be dropped.
  std::stop_source interrupt();
  bool is_interrupted() const { return interrupted_; }

  Instant running_since;  // When the first unsettled request started.

 private:
  template <typename Visit>
  void for_each_slice(std::size_t first, std::size_t end, Visit visit) const;

  // The worker reads these as it runs, so they change only in begin().
  std::vector<Slice> slices_;
  std::stop_source stop_;
  std::stop_token stop_token_ = stop_.get_token();

  std::size_t settled_ = 0;  // Positions count requests, across the slices.
  std::size_t end_ = 0;
  bool interrupted_ = false;
  Progress progress_;
};

}  // namespace tidepool::core
