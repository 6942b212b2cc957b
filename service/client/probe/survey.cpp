#include "service/client/probe/survey.h"

#include <algorithm>
#include <asio/post.hpp>
#include <utility>

#include "net/echo/datagram_guard.h"

namespace tidepool::service::probe {
namespace {

// Four fifths of what our server allows one source.
double fastest_datagram_rate(const Options& options) {
  return 0.8 * net::kDatagramsFromOneSource.per_second / net::datagram_cost(options.size);
}

// The most that goes out each second, where anything sets a limit.
std::optional<double> rate_of(const Path& path) {
  const Options& options = path.options;
  if (!options.counts_loss() || options.interval == core::Duration{}) return path.rate;
  const double asked =
      static_cast<double>(options.ports.size()) / core::to_seconds(options.interval);
  return std::min(asked, path.rate.value_or(asked));
}

}  // namespace

std::size_t sockets_for_a_port(const Options& options) {
  if (options.longest_idle) return kIdleConnections;
  return options.is_endless() && !options.udp ? 2 : 1;
}

Survey::Survey(asio::io_context& io, const Options& options, const asio::ip::address& address,
               std::size_t sockets, std::optional<double> rate)
    : path_{io, options, address, options.udp && !rate ? fastest_datagram_rate(options) : rate},
      most_at_once_(options.throughput_for
                        ? 1  // They would share the path's capacity.
                        : std::max<std::size_t>(sockets / sockets_for_a_port(options), 1)),
      next_(path_.options.ports.begin()) {
  start_next();
}

void Survey::stop() {
  next_ = path_.options.ports.end();
  for (const auto& [port, trial] : running_) trial->stop();
}

std::unique_ptr<Trial> Survey::make_trial(std::uint16_t port) {
  const Options& options = path_.options;
  if (options.throughput_for) return make_throughput_trial(path_, port);
  if (options.longest_idle) return make_idle_trial(path_, port);
  return options.udp ? make_udp_trial(path_, port) : make_tcp_trial(path_, port);
}

// One at each turn of the loop, so that starting the rest does not add to a round trip.
void Survey::start_next() {
  if (next_ == path_.options.ports.end() || running_.size() >= most_at_once_) return;
  const std::uint16_t port = *next_++;
  ++begun_;
  (running_[port] = make_trial(port))->start([this, port](Report report) {
    if (!report.rate) report.rate = rate_of(path_);
    reports_.emplace(port, std::move(report));
    asio::post(path_.io, handlers_.guard([this, port] {
      running_.erase(port);
      start_next();
    }));
  });
  asio::post(path_.io, handlers_.guard([this] { start_next(); }));
}

}  // namespace tidepool::service::probe
