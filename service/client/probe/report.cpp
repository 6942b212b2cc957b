#include "service/client/probe/report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/format.h"
#include "service/client/probe/trial.h"

namespace tidepool::service::probe {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 6> kResults = {"ok",      "refused",  "timeout",
                                                      "corrupt", "not_echo", "lossy"};
constexpr std::array<const char*, 3> kLossNames = {"silent", "reset", "closed"};
constexpr std::array<const char*, 3> kLossPhrases = {
    "the loss was silent, so a client would hang", "the connection was reset",
    "the connection was closed, by the server or a proxy"};

double rounded(double value) { return std::round(value * 1e3) / 1e3; }

std::string_view word_for(Result result, const Options& options) {
  return options.connect && result == Result::ok ? "open" : name_of(result);
}

const char* time_name(const Options& options) {
  return options.connect ? "connect time" : "round trip";
}

std::string quality(const Report& report, const Options& options) {
  std::string text = fmt::format("{} {}, {} {}", report.sent, options.connect ? "tried" : "sent",
                                 report.received, options.connect ? "connected" : "received");
  if (options.counts_loss()) text += fmt::format(", {:.3g}% lost", report.loss_percent());
  if (report.rate) text += fmt::format(" at {:.3g} a second", *report.rate);
  if (options.udp) {
    text += fmt::format(", {} duplicated, {} reordered", report.duplicates, report.reordered);
  }
  const auto [least, median, p99, most] = *report.round_trips;
  return text + fmt::format("; {} min {:.2f}, p50 {:.2f}, p99 {:.2f}, max {:.2f} ms",
                            time_name(options), least, median, p99, most);
}

// Empty if a second try told nothing new.
std::string effect_of_rate(const Report& report) {
  if (const auto& other = report.other_try) {
    if (!report.verdict.is_ok() && report.verdict.result != Result::lossy) {
      return fmt::format(
          "that was on trying {} more at {:.3g} a second; at first it answered, with {:.3g}% lost "
          "at {:.3g} a second",
          report.sent, *report.rate, other->percent, other->rate);
    }
    return fmt::format("{}at {:.3g} a second, {:.3g}% were lost",
                       report.depended_on_rate ? "the loss depends on the rate: " : "tried again ",
                       other->rate, other->percent);
  }
  if (!report.depended_on_rate) return {};
  return fmt::format("got through only at {:.3g} a second: the path or the server limits the rate",
                     *report.rate);
}

std::string outage_summary(const std::vector<Outage>& outages, const Options& options) {
  if (outages.empty()) return "no outage";
  double total = 0;
  for (const Outage& outage : outages) total += outage.seconds;
  const Outage& longest = *std::ranges::max_element(outages, {}, &Outage::seconds);
  return fmt::format(
      "{} outage{}, {:.1f} s in all; the longest was {:.1f} s from {}, give or take {:g} s",
      outages.size(), outages.size() == 1 ? "" : "s", total, longest.seconds, longest.began,
      core::to_seconds(options.outage_precision()));
}

std::string idle_summary(double survived, const std::optional<IdleLoss>& loss) {
  const std::string text = fmt::format("survived {:g} s of silence", rounded(survived));
  if (!loss) return text + ", the longest tried";
  return fmt::format("{}, but not {:g} s: {}", text, rounded(loss->after_s),
                     kLossPhrases[static_cast<std::size_t>(loss->kind)]);
}

// What follows the result, a line each.
std::vector<std::string> findings(const Report& report, const Options& options) {
  std::vector<std::string> lines;
  if (!report.verdict.is_ok()) lines.push_back(report.verdict.meaning);
  if (options.count && report.round_trips) lines.push_back(quality(report, options));
  if (std::string effect = effect_of_rate(report); !effect.empty()) lines.push_back(effect);
  if (options.is_endless()) lines.push_back(outage_summary(report.outages, options));
  if (report.mbit_per_s) {
    lines.push_back(fmt::format("{:.1f} Mbit/s echoed, which is what the slower direction carries",
                                *report.mbit_per_s));
  }
  if (report.idle_survived_s && report.verdict.is_ok()) {
    lines.push_back(idle_summary(*report.idle_survived_s, report.idle_loss));
    if (report.idle_connections < kIdleConnections) {
      lines.push_back(
          fmt::format("only {} of {} connections could be open at once, so the shortest silences "
                      "were not tried",
                      report.idle_connections, kIdleConnections));
    }
  }
  return lines;
}

// Ports in a row that have the same result and findings, and so share a line.
struct PortGroup {
  net::PortSet ports;
  Result result;
  std::vector<std::string> findings;
  std::vector<double> round_trips_ms;
};

std::vector<PortGroup> groups_of(const std::vector<Report>& reports, const Options& options) {
  std::vector<PortGroup> groups;
  for (const Report& report : reports) {
    PortGroup own{{}, report.verdict.result, findings(report, options)};
    if (groups.empty() || groups.back().result != own.result ||
        groups.back().findings != own.findings) {
      groups.push_back(std::move(own));
    }
    groups.back().ports.add(report.port);
    if (report.round_trips) groups.back().round_trips_ms.push_back(report.round_trips->p50_ms);
  }
  for (PortGroup& group : groups) {
    if (!group.findings.empty()) continue;
    std::ranges::sort(group.round_trips_ms);
    group.findings = {fmt::format("{} {:.2f} ms", time_name(options),
                                  group.round_trips_ms[group.round_trips_ms.size() / 2])};
  }
  return groups;
}

Json json_of(const Report& report, const Options& options) {
  Json json = {{"port", report.port},
               {"address", report.address},
               {"result", std::string(word_for(report.verdict.result, options))},
               {"sent", report.sent},
               {"received", report.received},
               {"rtt_ms", nullptr}};
  if (const auto& times = report.round_trips) {
    json["rtt_ms"] = {{"min", rounded(times->min_ms)},
                      {"p50", rounded(times->p50_ms)},
                      {"p99", rounded(times->p99_ms)},
                      {"max", rounded(times->max_ms)}};
  }
  if (!report.verdict.is_ok()) json["meaning"] = report.verdict.meaning;
  if (options.udp) {
    json["duplicates"] = report.duplicates;
    json["reordered"] = report.reordered;
  }
  if (options.is_endless()) json["outages"] = Json::array();
  for (const Outage& outage : report.outages) {
    json["outages"].push_back({{"began", outage.began}, {"seconds", rounded(outage.seconds)}});
  }
  const auto or_null = [](std::optional<double> value) {
    return value ? Json(rounded(*value)) : Json();
  };
  json["rate_per_s"] = or_null(report.rate);
  json["depended_on_rate"] = report.depended_on_rate;
  if (const auto& other = report.other_try) {
    json["other_try"] = {{"rate_per_s", rounded(other->rate)},
                         {"loss_percent", rounded(other->percent)}};
  }
  if (options.throughput_for) json["mbit_per_s"] = or_null(report.mbit_per_s);
  if (options.longest_idle) {
    const auto& loss = report.idle_loss;
    json["idle_survived_s"] = or_null(report.idle_survived_s);
    json["idle_lost_s"] = loss ? Json(rounded(loss->after_s)) : Json();
    json["idle_loss"] = loss ? Json(kLossNames[static_cast<std::size_t>(loss->kind)]) : Json();
  }
  return json;
}

}  // namespace

std::string_view name_of(Result result) { return kResults[static_cast<std::size_t>(result)]; }

std::string as_text(const std::vector<Report>& reports, const Options& options) {
  constexpr std::size_t kMostAlignedWidth = 23;
  const std::vector<PortGroup> groups = groups_of(reports, options);
  std::size_t width = 0;
  for (const PortGroup& group : groups) width = std::max(width, group.ports.text().size());
  width = std::min(width, kMostAlignedWidth);

  std::string text;
  for (const PortGroup& group : groups) {
    std::string ports = group.ports.text();
    std::string_view result =
        group.result == Result::not_echo ? "not an echo" : word_for(group.result, options);
    for (const std::string& finding : group.findings) {
      text += fmt::format("{:{}}  {:11}  {}\n", std::exchange(ports, {}), width,
                          std::exchange(result, ""), finding);
    }
  }
  return text;
}

// The system's error texts need not be UTF-8.
std::string as_json(const std::vector<Report>& reports, const Options& options) {
  Json list = Json::array();
  for (const Report& report : reports) list.push_back(json_of(report, options));
  return list.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tidepool::service::probe
