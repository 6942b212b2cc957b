#include "core/pool/errands.h"

#include <system_error>

namespace tidepool::core {
namespace {

constexpr Duration kHeldUp = std::chrono::milliseconds(10);

}  // namespace

Errands::Errands(os::Event& attention)
    : attention_(attention), thread_([this] {
        os::name_thread("errands");
        for (bool last = false; !last;) {
          wake_.wait();
          last = stopping_;
          run_all_waiting();
        }
      }) {}

Errands::~Errands() {
  extras_.clear();
  stopping_ = true;
  wake_.set();
}

void Errands::run(std::function<void()> errand) {
  os::Lock lock(mutex_);
  waiting_.push_back({std::move(errand), Clock::now()});
  const bool is_behind_another = ++unfinished_ > 1;
  lock.unlock();
  wake_.set();
  if (is_behind_another) attention_.set();
}

void Errands::run_all_waiting() {
  os::Lock lock(mutex_);
  while (!waiting_.empty()) {
    std::function<void()> errand = std::move(waiting_.front().errand);
    waiting_.pop_front();
    lock.unlock();
    errand();
    errand = nullptr;
    lock.lock();
    --unfinished_;
  }
}

std::optional<Duration> Errands::supervise(Instant now) {
  extras_.remove_if([](const Extra& extra) { return extra.done.load(); });
  os::Lock lock(mutex_);
  if (waiting_.empty() && extras_.empty()) return std::nullopt;
  const bool held_up = !waiting_.empty() && now - waiting_.front().since >= kHeldUp;
  if (!held_up) return kHeldUp;
  waiting_.front().since = now;
  lock.unlock();

  Extra& extra = extras_.emplace_back();
  try {
    extra.thread.emplace([this, &extra] {
      os::name_thread("errands");
      run_all_waiting();
      extra.done = true;
    });
  } catch (const std::system_error&) {
    extras_.pop_back();  // The next visit tries again.
  }
  return kHeldUp;
}

}  // namespace tidepool::core
