#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/time.h"
#include "net/port_set.h"

// `tidepool probe`: questions about the path to a server, most of them by way of its echo.
namespace tidepool::service::probe {

inline constexpr std::size_t kUsualSize = 64, kLeastSize = 32, kMostSize = 65'507;

struct Options {
  std::string host;
  net::PortSet ports;
  bool udp = false;
  bool connect = false;  // A connection that is accepted takes the place of an echo.
  std::size_t size = kUsualSize;
  std::optional<double> max_loss;      // In percent.
  std::optional<std::uint64_t> count;  // Echoes for each port; 0 goes on until Ctrl+C.
  core::Duration interval{};           // From one echo to the next, at least.
  std::optional<core::Duration> throughput_for;
  std::optional<core::Duration> longest_idle;

  // Windows takes 2 s to report a refusal.
  core::Duration timeout = std::chrono::seconds(3);
  bool json = false;

  // The ports answered an earlier try, so a count goes on though its first tries fail.
  bool have_answered = false;

  bool is_endless() const { return count == 0U; }
  bool only_asks_what_is_open() const {
    return !count && !throughput_for && !longest_idle && size == kUsualSize;
  }
  core::Duration outage_precision() const {
    return udp ? interval : std::max<core::Duration>(interval, std::chrono::milliseconds(250));
  }
  bool counts_loss() const { return count && (udp || connect); }
};

enum class Result { ok, refused, timeout, corrupt, not_echo, lossy };

struct Verdict {
  Result result = Result::ok;
  std::string meaning;
  bool is_unreached = false;  // No sign came from a server behind the port.

  bool is_ok() const { return result == Result::ok; }
  bool operator==(const Verdict&) const = default;
};

struct RoundTrips {
  double min_ms, p50_ms, p99_ms, max_ms;
};

struct Outage {
  std::string began;  // Local time.
  double seconds;
};

struct IdleLoss {
  enum class Kind { silent, reset, closed };

  double after_s;
  Kind kind;
};

// The loss of one try, with the datagrams or connections that it sent each second.
struct Loss {
  double percent, rate;
};

struct Report {
  double loss_percent() const {
    return sent == 0 ? 0 : 100 * static_cast<double>(sent - received) / static_cast<double>(sent);
  }

  std::uint16_t port = 0;
  std::string address;
  Verdict verdict;
  std::uint64_t sent = 0, received = 0, duplicates = 0, reordered = 0;
  std::optional<RoundTrips> round_trips;
  std::vector<Outage> outages;
  std::optional<double> mbit_per_s, idle_survived_s;
  std::optional<IdleLoss> idle_loss;
  std::size_t idle_connections = 0;

  std::optional<double> rate;  // Of datagrams or connections, each second over all ports.
  bool depended_on_rate = false;
  bool echoes_only_small = false;  // The usual size echoes, and --size does not.
  std::optional<Loss> other_try;
};

// Prints the answer, and then throws unless every port is ok.
void probe_and_print(const Options& options);

}  // namespace tidepool::service::probe
