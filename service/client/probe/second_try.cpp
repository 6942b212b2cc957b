#include "service/client/probe/second_try.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include "core/format.h"

namespace tidepool::service::probe {
namespace {

constexpr double kSlowestRate = 1;
constexpr std::size_t kSamplePorts = 50;
constexpr double kLongestLossTrySeconds = 15;
constexpr double kFewestToMeasureLoss = 20;

template <typename Predicate>
net::PortSet ports_where(const Reports& reports, const Predicate& holds) {
  net::PortSet ports;
  for (const auto& [port, report] : reports) {
    if (holds(report)) ports.add(port);
  }
  return ports;
}

// At most kSamplePorts, evenly spread.
net::PortSet sample_of(const net::PortSet& ports) {
  net::PortSet sample;
  const auto size = std::ssize(ports), count = std::min<std::ptrdiff_t>(size, kSamplePorts);
  for (std::ptrdiff_t i = 0; i < count; ++i) sample.add(ports.begin()[i * size / count]);
  return sample;
}

// Options for one echo or connection to each port.
Options single_try_of(const net::PortSet& ports, const Options& options) {
  return {.ports = ports,
          .udp = options.udp,
          .connect = options.connect,
          .size = options.size,
          .timeout = options.timeout};
}

// Returns whether any was reached this time.
bool retry_at(double rate, const net::PortSet& ports, Reports& reports, const Options& options,
              const AskAgain& ask) {
  Options again = single_try_of(ports, options);
  auto answers = ask(again, rate);
  if (!answers) return false;
  again = options;
  again.ports = ports_where(*answers, [](const Report& one) { return !one.verdict.is_unreached; });
  for (const std::uint16_t port : ports) reports.at(port).rate = rate;
  if (again.ports.empty()) return false;

  if (options.count || options.longest_idle) {
    // A count of loss runs at its usual rate, since `rate` would pace each datagram, not each flow.
    if (auto whole = ask(again, options.counts_loss() ? std::nullopt : std::optional(rate))) {
      answers = std::move(whole);
    }
  }
  for (const std::uint16_t port : again.ports) {
    Report& report = reports.at(port) = answers->at(port);
    report.depended_on_rate = !report.verdict.is_unreached;
  }
  return true;
}

// By three standard errors, which chance gives about once in a thousand times.
bool loses_clearly_less(const Report& slow, const Report& fast) {
  const auto slow_sent = static_cast<double>(slow.sent), fast_sent = static_cast<double>(fast.sent);
  const double both =
      (slow.loss_percent() * slow_sent + fast.loss_percent() * fast_sent) / (slow_sent + fast_sent);
  const double error = std::sqrt(both * (100 - both) * (1 / slow_sent + 1 / fast_sent));
  return fast.loss_percent() - slow.loss_percent() > 3 * error;
}

}  // namespace

void retry_unreached(Reports& reports, const Options& options, const AskAgain& ask) {
  if (reports.size() == 1 || options.throughput_for) return;  // Nothing could be gentler.
  const bool reached_any = std::ranges::any_of(
      reports, [](const auto& entry) { return !entry.second.verdict.is_unreached; });
  const auto doubtful = [&] {
    return ports_where(reports, [&](const Report& one) {
      return one.verdict.is_unreached && (reached_any || one.verdict.result == Result::timeout);
    });
  };
  for (int divisor = 1; kGentleRate / divisor >= kSlowestRate; divisor *= 2) {
    const double rate = kGentleRate / divisor;
    const net::PortSet ports = doubtful(), sample = sample_of(ports);
    if (ports.empty()) return;
    std::cerr << fmt::format("note: trying {} of the {} ports that failed again, {:g} a second\n",
                             sample.size(), ports.size(), rate);
    if (!retry_at(rate, sample, reports, options, ask)) return;

    net::PortSet rest;
    for (const std::uint16_t port : ports) {
      if (!sample.contains(port)) rest.add(port);
    }
    if (rest.empty()) continue;
    std::cerr << fmt::format("note: that helped, so trying the other {} too\n", rest.size());
    retry_at(rate, rest, reports, options, ask);
  }
}

void retry_lossy(Reports& reports, const Options& options, const AskAgain& ask) {
  if (!options.counts_loss()) return;
  const double slowest = options.connect ? kSlowestRate : kGentleRate;
  const auto is_lossy = [](const Report& one) {
    return one.verdict.is_ok() && one.received < one.sent;
  };
  Options again = options;
  again.have_answered = true;
  for (again.ports = ports_where(reports, is_lossy); !again.ports.empty();) {
    // A quarter of the rate, or half of what got through if that is less.
    double before = 0, rate = HUGE_VAL;
    for (const std::uint16_t port : again.ports) {
      const Report& report = reports.at(port);
      before = std::max(before, *report.rate);
      rate = std::min(rate, *report.rate * std::min(0.25, (100 - report.loss_percent()) / 200));
    }
    rate = std::max(rate, slowest);
    if (rate >= before) return;
    const double each = rate * kLongestLossTrySeconds / static_cast<double>(again.ports.size());
    again.count =
        std::min(*options.count, static_cast<std::uint64_t>(std::max(each, kFewestToMeasureLoss)));
    std::cerr << fmt::format("note: some were lost, so trying again, {:.3g} a second\n", rate);
    const auto answers = ask(again, rate);
    if (!answers) return;

    again.ports = {};
    for (auto [port, slow] : *answers) {
      Report& report = reports.at(port);
      if (slow.verdict.is_ok() && !loses_clearly_less(slow, report)) {
        if (!report.other_try) report.other_try = {slow.loss_percent(), *slow.rate};
        continue;
      }
      slow.depended_on_rate = slow.verdict.is_ok();
      slow.other_try = report.other_try.value_or(Loss{report.loss_percent(), *report.rate});
      report = std::move(slow);
      if (is_lossy(report)) again.ports.add(port);
    }
  }
}

void retry_small(Reports& reports, const Options& options, const AskAgain& ask) {
  const auto is_silent = [](const Report& one) {
    return one.verdict.result == Result::timeout && one.received == 0;
  };
  Options small = single_try_of(ports_where(reports, is_silent), options);
  if (options.size <= kUsualSize || small.ports.empty()) return;
  small.size = kUsualSize;
  for (const auto& [port, answer] : ask(small, std::nullopt).value_or(Reports())) {
    if (!answer.verdict.is_ok()) continue;
    Report& report = reports.at(port);
    report.echoes_only_small = true;
    report.verdict.meaning =
        fmt::format("{} bytes echo, but {} do not: check the MTU", kUsualSize, options.size);
  }
}

}  // namespace tidepool::service::probe
