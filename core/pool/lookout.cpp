#include "core/pool/lookout.h"

#include <utility>

namespace tidepool::core {
namespace {

// A worker that is needed again this soon after parking would have done better to look.
constexpr Duration kHotGap = std::chrono::microseconds(300);

// A loan costs two wake-ups, so only a worker that has run this many batches in a row asks for one.
constexpr int kBatchesBeforeLoan = 8;

}  // namespace

Lookout::Lookout(Worker& worker, const std::atomic<bool>& has_work)
    : worker_(worker), has_work_(has_work), look_time_(kHotGap) {}

void Lookout::borrow_from(ResultSink& sink) {
  // A thread of low priority could be kept from ending a round for as long as others compute.
  if (borrowed_ || !look_time_.is_hot() || worker_.priority == Priority::low) return;
  if (batches_ < kBatchesBeforeLoan) {
    ++batches_;
  } else if (auto loop = sink.loop(); loop && loop->ask()) {
    borrowed_ = std::move(loop);
  }
}

void Lookout::look() {
  // The first round sends the replies, so the wait for more requests begins after it.
  if (finds_work()) return;
  const auto pause_and_find = [this] {
    os::pause_in_spin();
    return finds_work();
  };
  look_time_.look(pause_and_find, Clock::now);
}

bool Lookout::finds_work() {
  if (borrowed_ && !borrowed_->run_round()) borrowed_.reset();
  return has_work_.load(std::memory_order_relaxed);
}

void Lookout::stop() {
  look_time_.cool();
  batches_ = 0;
  if (borrowed_) std::exchange(borrowed_, nullptr)->give_back();
}

void Lookout::sleep() {
  stop();
  const Instant fell_asleep = Clock::now();
  worker_.wake.wait();
  const Instant called = worker_.woken_at;
  look_time_.woke(fell_asleep, called, Clock::now());
}

}  // namespace tidepool::core
