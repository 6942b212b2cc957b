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
#include "service/client/http_get.h"

namespace tidepool::service {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

constexpr std::chrono::seconds kTimeout{2};

std::string percentiles(const Json& pair) {
  return fmt::format("{:.2f} / {:.2f}", pair.at("p50").get<double>(), pair.at("p99").get<double>());
}

Row row_of(const std::string& name, const Json& pool) {
  const auto count = [&](const char* key) { return pool.at(key).dump(); };
  return {core::escape_controls(name),
          count("workers"),
          count("busy"),
          count("queued"),
          count("completed"),
          count("refused"),
          percentiles(pool.at("wait_ms")),
          percentiles(pool.at("run_ms"))};
}

// The first column to the left, and the others to the right.
std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    text.append(row[0]).append(widths[0] - row[0].size(), ' ');
    for (std::size_t i = 1; i < row.size(); ++i) {
      text.append(2 + widths[i] - row[i].size(), ' ').append(row[i]);
    }
    text += '\n';
  }
  return text;
}

std::string certificate_lines(const Json& certificate) {
  const auto text = [&](const char* key) {
    return core::escape_controls(certificate.at(key).get<std::string>());
  };
  const int days = certificate.at("days_left").get<int>();
  std::string lines = fmt::format("certificate: {} ({}), {}\n", text("file"), text("subject"),
                                  days < 0 ? "expired" : fmt::format("days left: {}", days));
  if (certificate.at("error").is_null()) return lines;
  return lines + "the saved certificate is not in force: " + text("error") + '\n';
}

ServerAddress local_address(const net::ListenerOptions& listener) {
  const net::IpAddress bound = listener.addresses().at(0);
  std::string host = bound.text();
  if (host == "0.0.0.0") host = "127.0.0.1";
  if (host == "::") host = "::1";
  return {host, std::to_string(listener.ports.front()),
          listener.tls ? net::TlsClient::unverified() : nullptr};
}

std::string fetch_stats(const net::ListenerOptions& listener,
                        const std::optional<std::string>& token) {
  const ServerAddress server = local_address(listener);
  if (listener.protocol == net::Protocol::http) return http_get(server, "/stats", kTimeout);
  return ask(server, token, "STATS", kTimeout).content;
}

}  // namespace

std::string pool_table(std::string_view stats_json) {
  const Json stats = Json::parse(stats_json);
  std::vector<Row> rows = {{"pool", "workers", "busy", "queued", "completed", "refused",
                            "wait ms p50/p99", "run ms p50/p99"}};
  for (const auto& [name, pool] : stats.at("pools").items()) rows.push_back(row_of(name, pool));

  std::string text = aligned(rows) + "connections: " + stats.at("connections").dump() + '\n';
  if (const Json& error = stats.at("reload_error"); !error.is_null()) {
    text += "the saved config is not in force: " + core::escape_controls(error.get<std::string>());
    text += '\n';
  }
  if (const auto runs = stats.find("runs"); runs != stats.end()) {
    text += fmt::format("stored runs: {}, of which {} queued\n", runs->at("stored").dump(),
                        runs->at("queued").dump());
    const Json& error = runs->at("error");
    if (!error.is_null()) text += core::escape_controls(error.get<std::string>()) + '\n';
  }
  for (const Json& certificate : stats.value("certificates", Json::array())) {
    text += certificate_lines(certificate);
  }
  return text;
}

std::optional<std::string> fetch_pool_table(const config::Settings& settings) {
  // HTTP comes first because it needs no token and answers while the server is paused.
  for (const net::Protocol protocol : {net::Protocol::http, net::Protocol::work}) {
    for (const net::ListenerOptions& listener : settings.listeners) {
      if (listener.protocol != protocol || listener.ports == 0 || listener.proxy_from) continue;
      try {
        return pool_table(fetch_stats(listener, settings.token));
      } catch (const std::exception&) {
        continue;  // Its allow list or its verbs may shut us out where the next one's do not.
      }
    }
  }
  return std::nullopt;
}

}  // namespace tidepool::service
