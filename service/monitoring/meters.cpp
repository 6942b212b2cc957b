#include "service/monitoring/meters.h"

#include <algorithm>

namespace tidepool::service {

using namespace std::chrono_literals;

void Meters::begin_round(core::Instant now) {
  before_ = meters_.empty() ? now : now_;
  now_ = now;
  std::erase_if(meters_, [](const auto& entry) { return !entry.second.was_read; });
  for (auto& [name, meter] : meters_) meter.was_read = false;
}

Meters::Rise Meters::read(std::string_view counter, const std::string& subject, std::uint64_t total,
                          core::Duration span) {
  auto& [last_total, steps, was_read] = meters_[{std::string(counter), subject}];
  was_read = true;
  if (total > last_total) {
    if (steps.empty() || now_ - steps.back().from > 1s) steps.push_back({before_});
    steps.back().to = now_;
    steps.back().count += total - std::exchange(last_total, total);
  }
  while (!steps.empty() && now_ - steps.front().to >= span) steps.pop_front();
  if (steps.empty()) return {};

  std::uint64_t count = 0;
  for (const Step& step : steps) count += step.count;
  const double seconds = std::max(core::to_seconds(now_ - steps.front().from), 1.0);
  return {count, static_cast<double>(count) / seconds};
}

bool Meters::held(std::string_view condition, const std::string& subject, bool holds,
                  core::Duration span) {
  const std::uint64_t rounds = meters_[{std::string(condition), subject}].total;
  return read(condition, subject, holds ? rounds + 1 : rounds, span).count > 0;
}

}  // namespace tidepool::service
