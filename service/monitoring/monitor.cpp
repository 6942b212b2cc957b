#include "service/monitoring/monitor.h"

#include <algorithm>
#include <cstddef>

#include "core/format.h"
#include "net/http/response.h"
#include "service/monitoring/diagnosis.h"
#include "service/monitoring/metrics.h"
#include "service/monitoring/stats_json.h"
#include "service/monitoring/status_page.h"
#include "service/web/web_files.h"

namespace tidepool::service {
namespace {

// 100 with no backlog, and 50 with one waiting request for each worker. Never 0, which HAProxy
// takes for a drain: when every instance is saturated, one of them must still take the client.
std::size_t weight_percent(const core::PoolStats& pool) {
  if (pool.queued == 0) return 100;
  return std::max<std::size_t>(100 * pool.workers / (pool.workers + pool.queued), 1);
}

}  // namespace

// The status is taken under the mutex, so that the meters see their counters in order.
Report Monitor::look(const net::ServerStats& server) {
  const os::Lock lock(mutex_);
  ServiceStatus status = status_();
  update(troubles_, diagnose(status, server, meters_), status.wall_time);
  return {std::move(status), server, troubles_};
}

std::optional<TroubleNews> Monitor::watch(const net::ServerStats& server) {
  TroubleNews news = compare(watched_, look(server).troubles.current);
  watched_ = news.current;
  if (news.begun.empty() && news.ended.empty()) return std::nullopt;
  return news;
}

std::string Monitor::stats_json(const net::ServerStats& server) {
  return render_stats(look(server));
}

net::HttpResponse Monitor::http_get(std::string_view path, const net::ServerStats& server) {
  if (path == "/healthz") {
    const bool healthy = server.state == net::ServerState::running;
    return net::plain_response(healthy ? 200 : 503, name_of(server.state));
  }
  if (path == "/metrics") {
    return {200, "text/plain; version=0.0.4; charset=utf-8", render_metrics(look(server))};
  }
  if (path == "/stats") return {200, "application/json", stats_json(server) + '\n'};
  if (path == "/history") {
    return {200, "application/json", render_history(look(server)) + '\n'};
  }
  if (path == "/") return status_page(render_history(look(server)));
  if (const auto file = web_file(path)) {
    return {200, std::string(file->content_type), std::string(file->content)};
  }
  return net::plain_response(404, "no such page: try /, /stats, /history, /metrics or /healthz");
}

std::string Monitor::agent_line(const net::ServerStats& server) {
  if (server.state != net::ServerState::running) return "drain";
  std::size_t weight = 100;
  for (const auto& pool : status_().pools) weight = std::min(weight, weight_percent(pool));
  return fmt::format("ready {}%", weight);
}

}  // namespace tidepool::service
