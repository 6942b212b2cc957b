#include "core/pool/dispatcher.h"

#include <algorithm>

#include "core/pool/gate.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

// A worker takes as many requests as it expects to run in this long.
constexpr double kBatchSeconds = 40e-6;
constexpr Duration kSlowBatch = 1ms;

Outcome outcome_of(Fate refusal) {
  switch (refusal) {
    case Fate::queue_full:
      return Outcome::busy;
    case Fate::waited_too_long:
      return Outcome::timeout;
    case Fate::pool_stopped:
      return Outcome::unavailable;
    default:
      return Outcome::withdrawn;
  }
}

}  // namespace

bool Dispatcher::expects_tiny_requests() const { return typical_seconds_ < kBatchSeconds; }

void Dispatcher::admit(Slice slice, std::size_t capacity, Results& results) {
  queue_.push(slice);
  if (slice.packet->lossless || queue_.refusable() <= capacity) return;
  // No more than came, so that a lowered max_queue costs nothing that is already waiting.
  const std::size_t excess = std::min(queue_.refusable() - capacity, slice.count);
  queue_.displace(excess, slice.packet->client, removed_);
  refuse_removed(Fate::queue_full, results);
}

void Dispatcher::refuse(Slice slice, Fate fate, Results& results) {
  if (fate == Fate::postponed) {
    recorder_.postponed(slice.count);
  } else {
    recorder_.ended(outcome_of(fate), slice.count);
  }
  results.push_back({slice, fate});
}

void Dispatcher::remove_one(Slice request, Fate fate, Results& results) {
  queue_.remove_one(request, removed_);
  refuse_removed(fate, results);
}

void Dispatcher::remove_client(std::uint64_t client, Results& results) {
  queue_.remove_client(client, removed_);
  refuse_removed(Fate::client_left, results);
}

void Dispatcher::remove_expired(Instant queued_by, Results& results) {
  queue_.remove_expired(queued_by, removed_);
  refuse_removed(Fate::waited_too_long, results);
}

void Dispatcher::remove_all(Results& results) {
  queue_.remove_all(removed_);
  refuse_removed(Fate::pool_stopped, results);
}

void Dispatcher::refuse_removed(Fate fate, Results& results) {
  for (const Slice& slice : removed_) refuse(slice, fate, results);
  removed_.clear();
}

bool Dispatcher::begin(Batch& batch, Instant now, Results& results) {
  const double fits =
      std::clamp<double>(kBatchSeconds / typical_seconds_, 1, Progress::kMostRequests);
  queue_.pop(static_cast<std::size_t>(fits), taken_, removed_);
  refuse_removed(Fate::postponed, results);
  if (taken_.empty()) return false;
  batch.begin(taken_, last_batch_start_ = now);
  recorder_.set_busy(recorder_.busy() + 1, now);
  return true;
}

Batch::Tally Dispatcher::end(Batch& batch, Instant now, Results& results) {
  queue_.unpop(batch.close());
  if (Gate* gate = batch.last_started().packet->gate) gate->leave();
  recorder_.set_busy(recorder_.busy() - 1, now);
  return settle(batch, batch.unsettled(), now - batch.running_since, results);
}

bool Dispatcher::split(Batch& batch, Instant now, Results& results) {
  if (!batch.try_close()) return false;
  queue_.unpop(batch.close());
  const std::size_t returned = batch.unsettled() - 1;
  if (returned == 0) return true;
  // Nobody read the clock between them. They are taken to have been typical, and the last slow.
  const Duration typical = from_seconds(typical_seconds_ * static_cast<double>(returned));
  settle(batch, returned, std::min(typical, now - batch.running_since), results);
  return true;
}

void Dispatcher::split_if_slow(Batch& batch, Instant now, Results& results) {
  if (batch.unsettled() < 2 || now - batch.running_since < kSlowBatch) return;
  if (split(batch, now, results))
    typical_seconds_ = std::max(typical_seconds_, to_seconds(kSlowBatch));
}

void Dispatcher::interrupt(Batch& batch, Fate why, std::vector<std::stop_source>& stops) {
  Result notice{batch.last_started(), why};
  if (batch.is_interrupted() || !notice.slice.packet->yields_to(why)) return;
  stops.push_back(batch.interrupt());
  recorder_.ended(Outcome::interrupted, 1);
  // At once, so that the sink hears this before it hears that the request returned.
  notice.slice.packet->sink->deliver({&notice, 1});
}

Batch::Tally Dispatcher::settle(Batch& batch, std::size_t count, Duration took, Results& results) {
  const std::size_t first_result = results.size();
  const Batch::Tally tally = batch.settle(count, results);
  for (const Result& result : std::span(results).subspan(first_result)) {
    recorder_.waited(batch.running_since - result.slice.queued_at, result.slice.count);
  }
  recorder_.ran(took, count, tally.ok + tally.excused);
  batch.running_since += took;
  recorder_.ended(Outcome::ok, tally.ok);
  recorder_.ended(Outcome::interrupted, tally.interrupted);
  recorder_.ended(Outcome::failed, tally.failed + tally.excused);

  // One slow request raises the estimate at once; batching needs a few tiny ones in a row.
  const double mean = to_seconds(took) / static_cast<double>(count);
  typical_seconds_ =
      std::max(0.75 * std::min(typical_seconds_, 10 * kBatchSeconds) + 0.25 * mean, 1e-9);
  return tally;
}

}  // namespace tidepool::core
