#include "service/verbs/verbs.h"

#include <algorithm>
#include <cstdint>

#include "core/os/event.h"
#include "core/text.h"
#include "service/verbs/turnstile.h"

namespace tidepool::service::verbs {
namespace {

constexpr std::uint64_t kLoopsBetweenStopChecks = 1 << 16;

Reply stopped() { return Reply::interrupted("it was told to stop"); }

Reply bad_milliseconds() {
  return Reply::bad_request("give a whole number of milliseconds, from 0 to 4294967295");
}

Reply sleep_for(std::uint32_t milliseconds, const std::stop_token& stop) {
  os::Event told_to_stop;
  const std::stop_callback on_stop(stop, [&] { told_to_stop.set(); });
  const core::Instant end = core::Clock::now() + std::chrono::milliseconds(milliseconds);
  return told_to_stop.wait_until(end) ? stopped() : Reply::ok(std::to_string(milliseconds));
}

}  // namespace

Reply echo(const Request& request) { return Reply::ok(std::string(request.argument)); }

Reply work(const Request& request) {
  const auto loops = core::parse_number<std::uint64_t>(core::trim(request.argument));
  if (!loops) return Reply::bad_request("give a whole number of loops, from 0 to 2^64 - 1");
  std::uint64_t x = 1;
  for (std::uint64_t left = *loops; left > 0;) {
    if (request.stop.stop_requested()) return stopped();
    const std::uint64_t stretch = std::min(left, kLoopsBetweenStopChecks);
    for (std::uint64_t i = 0; i < stretch; ++i) {
      x = x * 6364136223846793005U + 1442695040888963407U;
      x ^= x >> 33;
    }
    left -= stretch;
  }
  return Reply::ok(std::to_string(x));
}

Reply sleep(const Request& request) {
  const auto milliseconds = core::parse_number<std::uint32_t>(core::trim(request.argument));
  return milliseconds ? sleep_for(*milliseconds, request.stop) : bad_milliseconds();
}

Reply lock(const Request& request) {
  static Turnstile turnstile;
  const auto milliseconds = core::parse_number<std::uint32_t>(core::trim(request.argument));
  if (!milliseconds) return bad_milliseconds();
  const Turnstile::Turn turn(turnstile, request.stop);
  return sleep_for(*milliseconds, request.stop);
}

}  // namespace tidepool::service::verbs
