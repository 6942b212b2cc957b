#include "service/client/probe/probe.h"

#include <algorithm>
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <csignal>
#include <iostream>
#include <map>
#include <stdexcept>

#include "core/format.h"
#include "net/transport/socket_os.h"
#include "service/client/probe/report.h"
#include "service/client/probe/trial.h"
#include "service/client/stream.h"
#include "service/program.h"

namespace tidepool::service::probe {
namespace {

using Addresses = std::vector<asio::ip::address>;

// Half of the ports that Windows gives to clients.
constexpr std::size_t kMostSockets = 8192;
constexpr std::size_t kSpareDescriptors = 32;

// Asks one question of every port at one address, as many side by side as there are sockets for.
class Survey {
 public:
  Survey(asio::io_context& io, const Options& options, const asio::ip::address& address,
         std::size_t sockets)
      : path_{io, options, address},
        most_at_once_(options.throughput_for ? 1  // They would share the path's capacity.
                      : options.longest_idle ? std::max<std::size_t>(sockets / kIdleConnections, 1)
                                             : sockets),
        next_(options.ports.begin()) {
    start_next();
  }

  const asio::ip::address& address() const { return path_.address; }
  bool is_done() const { return reports_.size() == path_.options.ports.size(); }

  void stop() {
    for (const auto& [port, trial] : running_) trial->stop();
  }

  std::vector<Report> reports() const {
    std::vector<Report> sorted = reports_;
    std::ranges::sort(sorted, {}, &Report::port);
    return sorted;
  }

  // The more, the likelier that this is the address that the user means.
  auto merit() const {
    const auto count = [&](auto holds) { return std::ranges::count_if(reports_, holds); };
    return std::pair(
        count([](const Report& one) { return one.verdict.is_ok(); }),
        count([](const Report& one) { return one.verdict.result != Result::refused; }));
  }

 private:
  std::unique_ptr<Trial> make_trial(std::uint16_t port) {
    const Options& options = path_.options;
    if (options.throughput_for) return make_throughput_trial(path_, port);
    if (options.longest_idle) return make_idle_trial(path_, port);
    return options.udp ? make_udp_trial(path_, port) : make_tcp_trial(path_, port);
  }

  // One at each turn of the loop, so that starting the rest does not add to a round trip.
  void start_next() {
    if (next_ == path_.options.ports.end() || running_.size() >= most_at_once_) return;
    const std::uint16_t port = *next_++;
    (running_[port] = make_trial(port))->start([this, port](Report report) {
      reports_.push_back(std::move(report));
      asio::post(path_.io, lifeline_.guard([this, port] {
        running_.erase(port);
        start_next();
      }));
    });
    asio::post(path_.io, lifeline_.guard([this] { start_next(); }));
  }

  Path path_;
  const std::size_t most_at_once_;
  std::vector<std::uint16_t>::const_iterator next_;
  std::map<std::uint16_t, std::unique_ptr<Trial>> running_;
  std::vector<Report> reports_;
  Lifeline lifeline_;
};

// The first of each family.
Addresses addresses_of(asio::io_context& io, std::string host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  // The resolver would take a bare number for an address.
  if (host.find_first_not_of("0123456789") == host.npos || std::ranges::count(host, ':') == 1) {
    throw UsageError('"' + host + R"(" is not a host; write the host, a space, then the ports)");
  }
  Addresses addresses;
  try {
    for (const auto& endpoint : resolve(io, {host}).addresses) {
      const auto is_alike = [&](const auto& one) {
        return one.is_v4() == endpoint.address().is_v4();
      };
      if (std::ranges::none_of(addresses, is_alike)) addresses.push_back(endpoint.address());
    }
  } catch (const std::runtime_error& error) {
    throw UsageError(error.what());
  }
  return addresses;
}

class Probe {
 public:
  explicit Probe(const Options& options)
      : options_(options),
        sockets_(std::clamp(net::raise_descriptor_limit(), 2 * kSpareDescriptors,
                            kMostSockets + kSpareDescriptors) -
                 kSpareDescriptors) {
    if (options.is_endless() && options.ports.size() > sockets_) {
      throw UsageError(fmt::format("--count 0 can watch up to {} ports", sockets_));
    }
  }

  // A name may have an address of each family, and only one of them may be served or let through.
  std::vector<Report> run() {
    const Addresses addresses = addresses_of(io_, options_.host);
    if (addresses.size() == 1) return ask(addresses.front());

    const Options what_is_open{
        .ports = options_.ports, .udp = options_.udp, .timeout = options_.timeout};
    Survey first(io_, what_is_open, addresses.at(0), sockets_ / 2);
    Survey second(io_, what_is_open, addresses.at(1), sockets_ / 2);
    while (!first.is_done() || !second.is_done()) io_.run_one();
    const bool second_is_better = second.merit() > first.merit();
    const Survey& best = second_is_better ? second : first;
    const Survey& other = second_is_better ? first : second;
    if (other.merit().first < best.merit().first) {
      std::cerr << fmt::format("note: {} also has the address {}, where {} of these ports echo\n",
                               options_.host, other.address().to_string(), other.merit().first);
    }
    if (!options_.only_asks_what_is_open()) return ask(best.address());
    announce(best.address());
    return best.reports();
  }

 private:
  void announce(const asio::ip::address& address) const {
    if (options_.json) return;
    const std::string numeric = address.to_string();
    std::string line = fmt::format("probing {}{} over {}", options_.host,
                                   numeric == options_.host ? "" : " (" + numeric + ')',
                                   options_.udp ? "UDP" : "TCP");
    if (options_.is_endless()) line += ", until Ctrl+C";
    if (options_.longest_idle) {
      line += fmt::format(", for up to {:g} s", core::to_seconds(*options_.longest_idle));
    }
    std::cout << line << std::endl;
  }

  std::vector<Report> ask(const asio::ip::address& address) {
    Survey survey(io_, options_, address, sockets_);
    std::optional<asio::signal_set> signals;
    bool is_stopped = false;
    if (options_.is_endless()) {
      signals.emplace(io_, SIGINT, SIGTERM).async_wait([&](std::error_code, int) {
        is_stopped = true;
      });
    }
    announce(address);
    while (!survey.is_done()) {
      io_.run_one();
      if (is_stopped) survey.stop();
    }
    return survey.reports();
  }

  const Options& options_;
  const std::size_t sockets_;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{io_.get_executor()};
};

}  // namespace

void probe_and_print(const Options& options) {
  const std::vector<Report> reports = Probe(options).run();
  std::cout << (options.json ? as_json : as_text)(reports, options) << std::flush;
  const auto faults =
      std::ranges::count_if(reports, [](auto& one) { return !one.verdict.is_ok(); });
  if (faults > 0) {
    throw std::runtime_error(
        fmt::format("ports that are not ok: {} of {}", faults, reports.size()));
  }
}

}  // namespace tidepool::service::probe
