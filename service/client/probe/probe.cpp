#include "service/client/probe/probe.h"

#include <algorithm>
#include <asio/executor_work_guard.hpp>
#include <asio/signal_set.hpp>
#include <csignal>
#include <iostream>
#include <list>
#include <stdexcept>
#include <tuple>

#include "core/format.h"
#include "net/transport/socket_os.h"
#include "service/client/probe/report.h"
#include "service/client/probe/second_try.h"
#include "service/client/probe/survey.h"
#include "service/client/stream.h"
#include "service/program.h"

namespace tidepool::service::probe {
namespace {

using Addresses = std::vector<asio::ip::address>;

// Half of the ports that Windows gives to clients.
constexpr std::size_t kMostSockets = 8192;
constexpr std::size_t kSpareDescriptors = 32;

Addresses addresses_of(asio::io_context& io, std::string host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  // The resolver would take a bare number for an address.
  if (host.find_first_not_of("0123456789") == host.npos || std::ranges::count(host, ':') == 1) {
    throw UsageError('"' + host + R"(" is not a host; write the host, a space, then the ports)");
  }
  Addresses addresses;
  try {
    for (const auto& endpoint : resolve(io, {host}).addresses) {
      if (std::ranges::count(addresses, endpoint.address()) == 0) {
        addresses.push_back(endpoint.address());
      }
    }
  } catch (const std::runtime_error& error) {
    throw UsageError(error.what());
  }
  return addresses;
}

// The address with the highest score is the likeliest to be the one that the user means.
auto score_of(const Survey& survey) {
  const auto count = [&](auto holds) {
    return std::ranges::count_if(survey.reports(),
                                 [&](const auto& entry) { return holds(entry.second.verdict); });
  };
  return std::tuple(count([](const Verdict& one) { return one.is_ok(); }),
                    count([](const Verdict& one) { return !one.is_unreached; }),
                    count([](const Verdict& one) { return one.result != Result::refused; }));
}

class Probe {
 public:
  explicit Probe(const Options& options)
      : options_(options),
        sockets_(std::clamp(net::raise_descriptor_limit(), 2 * kSpareDescriptors,
                            kMostSockets + kSpareDescriptors) -
                 kSpareDescriptors) {
    const std::size_t most = sockets_ / sockets_for_a_port(options);
    if (options.is_endless() && options.ports.size() > most) {
      throw UsageError(fmt::format("--count 0 can watch up to {} ports", most));
    }
  }

  Reports run() {
    const Addresses addresses = addresses_of(io_, options_.host);
    signals_.emplace(io_, SIGINT, SIGTERM).async_wait([this](std::error_code error, int) {
      is_stopped_ = !error;
    });
    Reports reports;
    const asio::ip::address address =
        addresses.size() == 1 ? addresses.front() : choose_among(addresses, reports);
    announce(address);
    if (reports.empty() || !(options_.only_asks_what_is_open() || is_stopped_)) {
      reports = ask(address, options_, std::nullopt);
    }
    if (options_.is_endless()) return reports;

    const AskAgain ask_again = [&](const Options& again, std::optional<double> rate) {
      Reports answers = is_stopped_ ? Reports() : ask(address, again, rate);
      return is_stopped_ ? std::nullopt : std::optional(std::move(answers));
    };
    if (!is_stopped_) retry_unreached(reports, options_, ask_again);
    if (!is_stopped_) retry_lossy(reports, options_, ask_again);
    if (!is_stopped_) retry_small(reports, options_, ask_again);
    if (is_stopped_) std::cerr << "note: stopped early, so this is what it had found so far\n";
    return reports;
  }

 private:
  // Only some of a name's addresses may be served or let through. Gives the best one's reports too.
  asio::ip::address choose_among(const Addresses& addresses, Reports& reports) {
    const Options what_is_open{.ports = options_.ports,
                               .udp = options_.udp,
                               .connect = options_.connect,
                               .timeout = options_.timeout};
    std::list<Survey> surveys;
    for (const auto& address : addresses) {
      surveys.emplace_back(io_, what_is_open, address, sockets_ / addresses.size());
    }
    for (Survey& survey : surveys) finish(survey);
    const Survey& best = *std::ranges::max_element(surveys, {}, score_of);
    for (const Survey& other : surveys) {
      const auto working = std::get<0>(score_of(other));
      if (working == std::get<0>(score_of(best))) continue;
      std::cerr << fmt::format("note: {} also has the address {}, where {} of these ports {}\n",
                               options_.host, other.address().to_string(), working,
                               options_.connect ? "are open" : "echo");
    }
    reports = best.reports();
    return best.address();
  }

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

  Reports ask(const asio::ip::address& address, const Options& options,
              std::optional<double> rate) {
    Survey survey(io_, options, address, sockets_, rate);
    finish(survey);
    return survey.reports();
  }

  void finish(Survey& survey) {
    while (!survey.is_done() && !is_stopped_) io_.run_one();
    survey.stop();
  }

  const Options& options_;
  const std::size_t sockets_;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{io_.get_executor()};
  std::optional<asio::signal_set> signals_;
  bool is_stopped_ = false;
};

void judge_loss(Report& report, const Options& options) {
  if (!report.verdict.is_ok() || !options.max_loss || report.loss_percent() <= *options.max_loss) {
    return;
  }
  report.verdict = {Result::lossy, fmt::format("more than {:g}% were lost", *options.max_loss)};
}

bool is_open_without_echo(const Report& report) {
  if (report.echoes_only_small) return false;
  const Verdict& verdict = report.verdict;
  return verdict.result == Result::not_echo ||
         (verdict.result == Result::timeout && !verdict.is_unreached && report.sent > 0 &&
          report.received == 0);
}

}  // namespace

void probe_and_print(const Options& options) {
  std::vector<Report> reports;
  for (auto& [port, report] : Probe(options).run()) {
    judge_loss(reports.emplace_back(std::move(report)), options);
  }
  std::cout << (options.json ? as_json : as_text)(reports, options) << std::flush;
  if (!options.udp && !options.connect && std::ranges::any_of(reports, is_open_without_echo)) {
    std::cerr << "note: a port is open but does not echo; to ask only whether ports are open, add "
                 "--connect\n";
  }
  const auto good = static_cast<std::size_t>(
      std::ranges::count_if(reports, [](const Report& one) { return one.verdict.is_ok(); }));
  const std::size_t asked = options.ports.size(), untried = asked - reports.size();
  if (good == asked) return;
  throw std::runtime_error(fmt::format(
      "ports that are not {}: {} of {}{}", options.connect ? "open" : "ok", reports.size() - good,
      reports.size(), untried > 0 ? fmt::format("; {} more were not tried", untried) : ""));
}

}  // namespace tidepool::service::probe
