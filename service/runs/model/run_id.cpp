#include "service/runs/run_id.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/os/random.h"

namespace tidepool::service {
namespace {

constexpr std::string_view kDigits = "0123456789abcdefghjkmnpqrstvwxyz";
constexpr std::size_t kTimeDigits = 11, kRandomDigits = 21;

}  // namespace

std::string RunIds::next() {
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  const std::uint64_t time = advance_to(static_cast<std::uint64_t>(now.time_since_epoch().count()));
  std::array<std::uint32_t, 4> random{};
  os::fill_randomly(random);

  std::string id;
  id.reserve(kTimeDigits + kRandomDigits);
  for (std::size_t i = kTimeDigits; i-- > 0;) id += kDigits[(time >> (5 * i)) % 32];
  for (std::size_t i = 0; i < kRandomDigits; ++i)
    id += kDigits[(random[i / 6] >> (5 * (i % 6))) % 32];
  return id;
}

void RunIds::follow(std::string_view id) {
  if (!is_run_id(id)) return;
  std::uint64_t time = 0;
  for (const char digit : id.substr(0, kTimeDigits)) time = 32 * time + kDigits.find(digit);
  advance_to(time);
}

std::uint64_t RunIds::advance_to(std::uint64_t time) {
  std::uint64_t last = last_time_;
  while (!last_time_.compare_exchange_weak(last, std::max(last + 1, time))) {
  }
  return std::max(last + 1, time);
}

bool is_run_id(std::string_view text) {
  return text.size() == kTimeDigits + kRandomDigits && text.find_first_not_of(kDigits) == text.npos;
}

}  // namespace tidepool::service
