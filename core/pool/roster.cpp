#include "core/pool/roster.h"

#include <algorithm>

namespace tidepool::core {

void Roster::set_target(std::size_t target, Wakes& wakes) {
  target_ = target;
  for (; live_ > target && !benched_.empty(); --live_, benched_.pop_back()) {
    benched_.back()->dismissed = true;
    wakes.push_back(&benched_.back()->wake);
  }
  wake_coldest(std::min(live_ - std::min(live_, target), parked_.size()), wakes);
}

void Roster::set_priority(Priority priority, Wakes& wakes) {
  if (std::exchange(priority_, priority) != priority) wake_coldest(parked_.size(), wakes);
}

Worker* Roster::hire(std::size_t most) {
  if (live_ >= target_ || workers_.size() >= most) return nullptr;
  workers_.push_back(std::make_unique<Worker>(priority_));
  ++live_;
  return workers_.back().get();
}

void Roster::undo_hire() {
  workers_.pop_back();
  --live_;
}

void Roster::wake_warmest(Wakes& wakes) {
  parked_.back()->woken_at = Clock::now();
  wakes.push_back(&parked_.back()->wake);
  parked_.pop_back();
}

void Roster::wake_coldest(std::size_t count, Wakes& wakes) {
  for (Worker* worker : std::span(parked_).first(count)) wakes.push_back(&worker->wake);
  parked_.erase(parked_.begin(), parked_.begin() + static_cast<std::ptrdiff_t>(count));
}

void Roster::recall(std::size_t most_working, Wakes& wakes) {
  for (; working() < most_working && !benched_.empty(); benched_.pop_back()) {
    wakes.push_back(&benched_.back()->wake);
  }
}

bool Roster::retires(const Worker& worker) {
  if (worker.dismissed) return true;
  if (live_ <= target_ && worker.priority == priority_) return false;
  --live_;
  return true;
}

Roster::Workers Roster::take_exited() {
  Workers exited;
  for (auto& worker : workers_) {
    if (worker->exited) exited.push_back(std::move(worker));
  }
  if (!exited.empty()) std::erase(workers_, nullptr);
  return exited;
}

}  // namespace tidepool::core
