#include "service/runs/model/run_id.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/os/random.h"

namespace tidepool::service {
namespace {

constexpr std::string_view kDigits = "0123456789abcdefghjkmnpqrstvwxyz";
constexpr std::size_t kTimeDigits = 11, kRandomDigits = 21, kRandomWords = 4;

}  // namespace

std::string RunIds::next(WallTime now) {
  const std::chrono::microseconds time = now.time_since_epoch();
  last_time_ = std::max(last_time_ + 1, static_cast<std::uint64_t>(time.count()));
  if (random_used_ == random_.size()) {
    os::fill_randomly(random_);
    random_used_ = 0;
  }
  const std::uint32_t* random = &random_[std::exchange(random_used_, random_used_ + kRandomWords)];

  std::string id;
  id.reserve(kTimeDigits + kRandomDigits);
  for (std::size_t i = kTimeDigits; i-- > 0;) id += kDigits[(last_time_ >> (5 * i)) % 32];
  for (std::size_t i = 0; i < kRandomDigits; ++i) {
    id += kDigits[(random[i / 6] >> (5 * (i % 6))) % 32];
  }
  return id;
}

void RunIds::follow(std::string_view id) {
  if (!is_run_id(id)) return;
  std::uint64_t time = 0;
  for (const char digit : id.substr(0, kTimeDigits)) time = 32 * time + kDigits.find(digit);
  last_time_ = std::max(last_time_, time);
}

bool is_run_id(std::string_view text) {
  return text.size() == kTimeDigits + kRandomDigits && text.find_first_not_of(kDigits) == text.npos;
}

}  // namespace tidepool::service
