#include "service/runs/questions.h"

#include <utility>

namespace tidepool::service {
namespace {

constexpr std::chrono::seconds kSweepPeriod{1};

}  // namespace

void Questions::changed(const std::string& run) {
  const auto [first, end] = waiting_.equal_range(run);
  for (auto entry = first; entry != end; ++entry) due_.push_back(std::move(entry->second));
  waiting_.erase(first, end);
}

void Questions::all_changed() {
  for (auto& [run, question] : waiting_) due_.push_back(std::move(question));
  waiting_.clear();
}

core::Instant Questions::answer_due(core::Instant now) {
  for (Question& question : std::exchange(due_, {})) {
    if (question.abandoned.stop_requested() || question.answer()) continue;
    std::string run = question.run;
    waiting_.emplace(std::move(run), std::move(question));
  }
  if (now >= sweep_at_) {
    std::erase_if(waiting_,
                  [](const auto& entry) { return entry.second.abandoned.stop_requested(); });
    sweep_at_ = now + kSweepPeriod;
  }
  return waiting_.empty() ? core::Instant::max() : sweep_at_;
}

}  // namespace tidepool::service
