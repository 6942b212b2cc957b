#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/address.hpp>
#include <asio/steady_timer.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "core/stats/histogram.h"
#include "service/client/probe/probe.h"

namespace tidepool::service::probe {

// New connections a second that few firewalls or servers take for an attack.
inline constexpr double kGentleRate = 10;

// What the trials of one address share. Everything here runs on one thread.
struct Path {
  // When the next datagram or new connection may go.
  core::Instant take_turn();

  asio::io_context& io;
  const Options options;
  asio::ip::address address;
  std::optional<double> rate;  // Turns each second, if they are limited.
  core::Instant next_turn = core::Clock::now();
  std::mt19937_64 random{std::random_device()()};
};

// Keeps an object's pending handlers from running once the object has been destroyed.
class HandlerGuard {
 public:
  template <typename Handler>
  auto guard(const Handler& handler) const {
    return [alive = std::weak_ptr(alive_), handler](const auto&... results) {
      if (!alive.expired()) handler(results...);
    };
  }

  // The handlers guarded so far will not run.
  void cancel() { alive_ = std::make_shared<char>(); }

 private:
  std::shared_ptr<char> alive_ = std::make_shared<char>();
};

// Shared with the handler of a read, since Windows may write to it until that has run.
using SharedBuffer = std::shared_ptr<std::vector<char>>;
inline SharedBuffer make_buffer(std::size_t size) {
  return std::make_shared<std::vector<char>>(size);
}

// A timer whose action never runs once it has been set again or cancelled. A plain Asio timer still
// runs a handler that was already due.
class Alarm {
 public:
  explicit Alarm(asio::io_context& io) : timer_(io) {}

  void set(core::Instant time, std::function<void()> action);
  void cancel();

 private:
  asio::steady_timer timer_;
  std::shared_ptr<std::function<void()>> action_;
};

// One test of one port. It may be destroyed at any time but within its own handlers.
class Trial {
 public:
  Trial(Path& path, std::uint16_t port) : path_(path) {
    report_.port = port;
    report_.address = path.address.to_string();
  }
  virtual ~Trial() = default;

  void start(std::function<void(Report)> done) {
    done_ = std::move(done);
    begin();
  }

  // Ctrl+C: it reports what it has.
  virtual void stop() { finish(outage_ ? outage_->cause : Verdict{}); }

 protected:
  virtual void begin() = 0;

  // Only the first call counts.
  void finish(Verdict verdict);
  bool is_finished() const { return !done_; }

  void note_echo(core::Duration round_trip);

  // For an endless trial. Each prints a line if the state has changed.
  void note_down(core::Instant since, const Verdict& cause);
  void note_up(core::Instant time);

  Path& path_;
  const Options& options_ = path_.options;
  Report report_;

 private:
  struct OpenOutage {
    core::Instant since;
    Verdict cause;
  };

  void end_outage(core::Instant time);
  void announce(core::Instant time, const std::string& news) const;

  std::function<void(Report)> done_;
  core::Histogram round_trips_;
  core::Duration fastest_ = core::Duration::max(), slowest_{};
  std::optional<OpenOutage> outage_;
  bool was_corrupt_ = false;
};

// For an error in connecting, or from UDP. Throws if this machine ran out of something, which says
// nothing of the path.
Verdict verdict_on_error(const std::error_code& error);

inline constexpr std::size_t kIdleConnections = 20;

std::unique_ptr<Trial> make_tcp_trial(Path& path, std::uint16_t port);
std::unique_ptr<Trial> make_udp_trial(Path& path, std::uint16_t port);
std::unique_ptr<Trial> make_throughput_trial(Path& path, std::uint16_t port);
std::unique_ptr<Trial> make_idle_trial(Path& path, std::uint16_t port);

}  // namespace tidepool::service::probe
