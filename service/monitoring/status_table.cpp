#include "service/monitoring/status_table.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <nlohmann/json.hpp>
#include <vector>

#include "core/format.h"
#include "core/text.h"
#include "service/client/client.h"
#include "service/text_table.h"

namespace tidepool::service {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::chrono::seconds kTimeout{2};

std::string percentiles(const Json& pair) {
  return fmt::format("{:.2f} / {:.2f}", pair.at("p50").get<double>(), pair.at("p99").get<double>());
}

TableRow row_of(const std::string& name, const Json& pool) {
  const auto count = [&](const char* key) { return pool.at(key).dump(); };
  return {core::escape_controls(name),
          count("workers"),
          count("busy"),
          count("queued"),
          count("completed"),
          count("failed"),
          count("refused"),
          percentiles(pool.at("wait_ms")),
          percentiles(pool.at("run_ms"))};
}

std::string text_at(const Json& object, const char* key) {
  return core::escape_controls(object.at(key).get<std::string>());
}

std::string trouble_lines(const Json& troubles) {
  if (troubles.empty()) return "troubles: none\n";
  std::string lines;
  for (const Json& trouble : troubles) {
    lines += fmt::format("{}: {}, since {}\n  {}\n", text_at(trouble, "severity"),
                         text_at(trouble, "summary"), text_at(trouble, "since").substr(0, 19),
                         text_at(trouble, "detail"));
  }
  return lines;
}

// The server may be of an earlier release, which counts no waiting runs and has no schedules.
std::string job_table(const Json& jobs) {
  std::vector<TableRow> rows = {
      {"job", "running", "ok", "failed", "interrupted", "processes", "run ms p50/p99", "waiting"}};
  for (const auto& [name, job] : jobs.items()) {
    TableRow& row = rows.emplace_back(TableRow{core::escape_controls(name)});
    for (const char* key : {"running", "ok", "failed", "interrupted", "processes"})
      row.push_back(job.at(key).dump());
    row.push_back(percentiles(job.at("run_ms")));
    row.push_back(std::to_string(job.value("waiting", 0ULL) + job.value("queued", 0ULL)));
  }
  return text_table(rows, 1);
}

std::string schedule_table(const Json& jobs) {
  std::vector<TableRow> rows = {{"scheduled", "cron", "next", "last due", "outcome", "skipped"}};
  for (const auto& [name, job] : jobs.items()) {
    for (const Json& schedule : job.value("schedules", Json::array())) {
      TableRow& row =
          rows.emplace_back(TableRow{core::escape_controls(name), text_at(schedule, "cron")});
      for (const char* key : {"next", "last_due", "last_state", "last_skipped"})
        row.push_back(schedule.at(key).is_null() ? "-" : text_at(schedule, key).substr(0, 16));
    }
  }
  return rows.size() > 1 ? text_table(rows, 2) : "";
}

std::string certificate_line(const Json& certificate) {
  const int days = certificate.at("days_left").get<int>();
  return fmt::format("certificate: {} ({}), {}\n", text_at(certificate, "file"),
                     text_at(certificate, "subject"),
                     days < 0 ? "expired" : fmt::format("days left: {}", days));
}

ServerAddress local_address(const net::ListenerOptions& listener) {
  const net::IpAddress bound = listener.addresses().at(0);
  std::string host = bound.text();
  if (host == "0.0.0.0") host = "127.0.0.1";
  if (host == "::") host = "::1";
  return {host, std::to_string(listener.ports.front()),
          listener.tls ? net::TlsClient::unverified() : nullptr};
}

std::string ask_for_stats(const net::ListenerOptions& listener,
                          const std::optional<std::string>& token) {
  const ServerAddress server = local_address(listener);
  if (listener.protocol == net::Protocol::http) return http_get(server, "/stats", kTimeout);
  return ask(server, token, "STATS", kTimeout).content;
}

}  // namespace

std::string status_text(std::string_view stats_json, bool with_heading) {
  const Json stats = Json::parse(stats_json);
  std::string text;
  if (with_heading) {
    text = fmt::format("{}: {}\n", text_at(stats, "name"), text_at(stats, "state"));
    for (const Json& one : stats.at("listeners"))
      text += fmt::format("listening: {} {}\n", text_at(one, "protocol"), text_at(one, "address"));
  }
  text += trouble_lines(stats.at("troubles"));

  std::vector<TableRow> rows = {{"pool", "workers", "busy", "queued", "completed", "failed",
                                 "refused", "wait ms p50/p99", "run ms p50/p99"}};
  for (const auto& [name, pool] : stats.at("pools").items()) rows.push_back(row_of(name, pool));
  text += text_table(rows, 1);
  if (stats.contains("jobs"))
    text += job_table(stats.at("jobs")) + schedule_table(stats.at("jobs"));
  text += "connections: " + stats.at("connections").dump() + '\n';
  if (const auto runs = stats.find("runs"); runs != stats.end()) {
    text += fmt::format("stored runs: {}, of which {} queued\n", runs->at("stored").dump(),
                        runs->at("queued").dump());
  }
  for (const Json& one : stats.value("certificates", Json::array())) text += certificate_line(one);
  return text;
}

std::string troubles_text(std::string_view json) {
  return trouble_lines(Json::parse(json).at("troubles"));
}

bool has_critical_trouble(std::string_view json) {
  const Json troubles = Json::parse(json).at("troubles");
  return std::any_of(troubles.begin(), troubles.end(),
                     [](const Json& trouble) { return trouble.at("severity") == "critical"; });
}

std::string fetch_stats_from(std::string_view http_listener) {
  return http_get(ServerAddress::parse(http_listener), "/stats", kTimeout);
}

std::optional<std::string> fetch_stats(const config::Settings& settings) {
  // HTTP comes first because it needs no token and answers while the server is paused.
  for (const net::Protocol protocol : {net::Protocol::http, net::Protocol::work}) {
    for (const net::ListenerOptions& listener : settings.listeners) {
      if (listener.protocol != protocol || listener.ports == 0 || listener.proxy_from) continue;
      try {
        std::string stats = ask_for_stats(listener, settings.token);
        status_text(stats, true);  // Throws if another program has the port.
        return stats;
      } catch (const std::exception&) {
        continue;  // Its allow list or its verbs may shut us out where the next one's do not.
      }
    }
  }
  return std::nullopt;
}

}  // namespace tidepool::service
