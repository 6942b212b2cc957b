#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <vector>

#include "core/pool/batch.h"
#include "core/pool/request_queue.h"
#include "core/stats/pool_recorder.h"

namespace tidepool::core {

// Takes a pool's requests from its queue to batches to results, and counts each once. It knows no
// thread and no clock, and appends the results for its caller to deliver. Not thread-safe.
class Dispatcher {
 public:
  using Results = std::vector<Result>;

  explicit Dispatcher(PoolRecorder& recorder) : recorder_(recorder) {}

  std::size_t queued() const { return queue_.size(); }
  std::size_t runnable() const { return queue_.runnable(); }
  RequestQueue::Awaited oldest_awaited() const { return queue_.oldest_awaited(); }
  Instant last_batch_start() const { return last_batch_start_; }

  // How long a request is expected to run.
  double typical_seconds() const { return typical_seconds_; }
  bool expects_tiny_requests() const;

  // Queues it, and displaces what is then over `capacity`.
  void admit(Slice slice, std::size_t capacity, Results& results);
  void refuse(Slice slice, Fate fate, Results& results);

  // These refuse queued requests.
  void remove_one(Slice request, Fate fate, Results& results);
  void remove_client(std::uint64_t client, Results& results);
  void remove_expired(Instant queued_by, Results& results);
  void remove_all(Results& results);

  // False if nothing can start.
  bool begin(Batch& batch, Instant now, Results& results);

  // After its run() has returned. The tally is of the requests that no split had settled.
  Batch::Tally end(Batch& batch, Instant now, Results& results);

  // Leaves a batch with only the request that is running: those before it become results, and those
  // behind it return to the queue. False, and nothing is done, during a Progress::hold().
  bool split(Batch& batch, Instant now, Results& results);

  // The same, if the batch has taken so long that the others should not wait for it.
  void split_if_slow(Batch& batch, Instant now, Results& results);

  // For a batch that has been split. Appends the means to stop its request, unless that does not
  // yield or has been interrupted already.
  void interrupt(Batch& batch, Fate why, std::vector<std::stop_source>& stops);

 private:
  void refuse_removed(Fate fate, Results& results);
  Batch::Tally settle(Batch& batch, std::size_t count, Duration took, Results& results);

  PoolRecorder& recorder_;
  RequestQueue queue_;
  double typical_seconds_ = 1;
  Instant last_batch_start_;
  std::vector<Slice> taken_, removed_;  // Empty between calls.
};

}  // namespace tidepool::core
