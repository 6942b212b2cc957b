#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "core/time.h"
#include "service/logging/console.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;

bool stalled = false;  // A console that has stalled is not waited for until it takes a line again.

// O_NONBLOCK would also affect the shell, which shares the descriptor. A pipe that polls as
// writable takes PIPE_BUF bytes without blocking.
bool write_by(std::string_view bytes, core::Instant deadline) {
  while (!bytes.empty()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - core::Clock::now());
    pollfd console{STDERR_FILENO, POLLOUT, 0};
    if (poll(&console, 1, static_cast<int>(std::max(left, 0ms).count())) != 1) return false;
    const ssize_t count =
        write(STDERR_FILENO, bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF));
    if (count <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

}  // namespace

void copy_to_console(std::span<const std::string> lines) {
  const auto deadline = core::Clock::now() + (stalled ? 0ms : 100ms);
  stalled = !std::ranges::all_of(lines, [&](const auto& line) { return write_by(line, deadline); });
}

}  // namespace tidepool::service
