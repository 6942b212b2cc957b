#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/time.h"
#include "net/port_set.h"

// `tidepool probe`: questions about the path to an echo server.
namespace tidepool::service::probe {

struct Options {
  std::string host;
  net::PortSet ports;
  bool udp = false;
  std::optional<std::uint64_t> count;  // Echoes for each port; 0 goes on until Ctrl+C.
  core::Duration interval{};           // From one echo to the next, at least.
  std::optional<core::Duration> throughput_for;
  std::optional<core::Duration> longest_idle;

  // Windows takes 2 s to report a refusal.
  core::Duration timeout = std::chrono::seconds(3);
  bool json = false;

  bool is_endless() const { return count == 0U; }
  bool only_asks_what_is_open() const { return !count && !throughput_for && !longest_idle; }
};

enum class Result { ok, refused, timeout, corrupt, not_echo };

struct Verdict {
  Result result = Result::ok;
  std::string meaning;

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

struct Report {
  std::uint16_t port = 0;
  Verdict verdict;
  std::uint64_t sent = 0, received = 0, duplicates = 0, reordered = 0;
  std::optional<RoundTrips> round_trips;
  std::vector<Outage> outages;
  std::optional<double> mbit_per_s, idle_survived_s;
  std::optional<IdleLoss> idle_loss;
};

// Prints the answer, and then throws unless every port is ok.
void probe_and_print(const Options& options);

}  // namespace tidepool::service::probe
