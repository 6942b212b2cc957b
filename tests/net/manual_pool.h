#pragma once

#include <array>
#include <vector>

#include "core/pool/dispatcher.h"

namespace tidepool::net {

// A real queue and real batches, with the test in place of the threads.
class ManualPool final : public core::Executor {
 public:
  static constexpr std::size_t kWorkers = 3;

  explicit ManualPool(const core::Instant& now) : now_(now), recorder_(now) {}

  std::size_t capacity = 1000;

  bool is_idle() const { return dispatcher_.queued() == 0 && recorder_.busy() == 0; }
  std::size_t queued() const { return dispatcher_.queued(); }
  core::PoolStats stats() const { return recorder_.stats(); }

  void submit(core::Slice slice) override {
    slice.queued_at = now_;
    if (stopped_) {
      dispatcher_.refuse(slice, core::Fate::pool_stopped, results_);
    } else {
      dispatcher_.admit(slice, capacity, results_);
    }
    deliver();
  }

  void cancel(std::uint64_t client) override {
    for (core::Batch& batch : batches_) {
      if (!batch.is_active()) continue;
      dispatcher_.split(batch, now_, results_);
      if (batch.last_started().packet->client == client) interrupt(batch, core::Fate::cancelled);
    }
    dispatcher_.remove_client(client, results_);
    deliver();
  }

  void take_back(core::Slice request, core::Fate fate) override {
    dispatcher_.remove_one(request, fate, results_);
    deliver();
  }

  void count_unrun(core::Outcome outcome, std::size_t requests) override {
    recorder_.ended(outcome, requests);
  }

  // That worker takes a batch, or runs the one that it has.
  void step(std::size_t worker) {
    core::Batch& batch = batches_.at(worker);
    if (batch.is_active()) {
      batch.run();
      dispatcher_.end(batch, now_, results_);
    } else {
      dispatcher_.begin(batch, now_, results_);
    }
    deliver();
  }

  void overrun(std::size_t worker) {
    if (batches_.at(worker).is_active()) interrupt(batches_[worker], core::Fate::ran_too_long);
  }

  void expire(core::Instant queued_by) {
    dispatcher_.remove_expired(queued_by, results_);
    deliver();
  }

  void shut_down() {
    stopped_ = true;
    for (core::Batch& batch : batches_) {
      if (batch.is_active()) interrupt(batch, core::Fate::stopped_running);
    }
    dispatcher_.remove_all(results_);
    deliver();
  }

 private:
  void interrupt(core::Batch& batch, core::Fate why) {
    std::vector<std::stop_source> stops;
    dispatcher_.split(batch, now_, results_);
    dispatcher_.interrupt(batch, why, stops);
    for (std::stop_source& stop : stops) stop.request_stop();
  }

  void deliver() {
    for (core::Result& result : results_) result.slice.packet->sink->deliver({&result, 1});
    results_.clear();
  }

  const core::Instant& now_;
  core::PoolRecorder recorder_;
  core::Dispatcher dispatcher_{recorder_};
  std::array<core::Batch, kWorkers> batches_;
  core::Dispatcher::Results results_;
  bool stopped_ = false;
};

}  // namespace tidepool::net
