#include "service/monitoring/stats_json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace tidepool::service {
namespace {

using Json = nlohmann::ordered_json;

double rounded(double value) { return std::round(value * 1e4) / 1e4; }
double milliseconds(double seconds) { return rounded(seconds * 1e3); }
double seconds_since(core::Instant then, core::Instant now) {
  return std::round(core::to_seconds(now - then) * 10) / 10;
}

Json percentiles(const core::Histogram& histogram) {
  return {{"p50", milliseconds(histogram.quantile_seconds(0.5))},
          {"p99", milliseconds(histogram.quantile_seconds(0.99))}};
}

// Processor time also holds the workers' overhead and unfinished tasks, so it can exceed run time.
double cpu_share(const core::PoolStats& pool) {
  const double run_seconds = pool.run.sum_seconds();
  return run_seconds > 0 ? std::min(pool.cpu_seconds / run_seconds, 1.0) : 0;
}

Json pool_json(const core::PoolStats& pool) {
  return {{"workers", pool.workers},
          {"busy", pool.busy},
          {"queued", pool.queued},
          {"completed", pool.completed()},
          {"refused", pool.refused()},
          {"wait_ms", percentiles(pool.recent_wait)},
          {"run_ms", percentiles(pool.recent_run)},
          {"min_workers", pool.options.min_workers},
          {"max_workers", pool.options.max_workers},
          {"peak_rate", rounded(pool.peak_arrivals_per_second)},
          {"mean_run_ms", milliseconds(pool.run.mean_seconds())},
          {"cpu_share", rounded(cpu_share(pool))}};
}

Json job_json(const JobStats& job) {
  Json json = Json::object();
  for (std::size_t i = 0; i < job.outcomes.size(); ++i) {
    json[std::string(kJobOutcomeNames[i])] = job.outcomes[i];
  }
  json.update({{"running", job.running},
               {"run_ms", percentiles(job.run)},
               {"mean_run_ms", milliseconds(job.run.mean_seconds())},
               {"processes", job.processes},
               {"processes_started", job.processes_started},
               {"start_error", job.start_error.empty() ? Json() : Json(job.start_error)}});
  return json;
}

Json certificate_json(const CertificateStatus& certificate) {
  return {{"file", certificate.file},
          {"subject", certificate.subject},
          {"expires", certificate.expires},
          {"days_left", std::chrono::floor<std::chrono::days>(certificate.time_left).count()},
          {"error", certificate.error.empty() ? Json() : Json(certificate.error)}};
}

Json server_json(const ServiceStatus& status, const net::ServerStats& server, core::Instant now) {
  Json pools = Json::object();
  for (const auto& pool : status.pools) pools[pool.name] = pool_json(pool);
  Json json = {{"name", status.name},
               {"version", TIDEPOOL_VERSION},
               {"state", std::string(name_of(server.state))},
               {"uptime_s", seconds_since(status.started, now)},
               {"connections", server.connections},
               {"buffered_bytes", server.buffered_bytes},
               {"reload_error", status.reload_error.empty() ? Json() : Json(status.reload_error)},
               {"pools", std::move(pools)}};
  for (const JobStats& job : status.jobs) json["jobs"][job.name] = job_json(job);
  const auto& [totals, error] = status.store;
  if (!status.jobs.empty() || totals.runs > 0 || !error.empty()) {
    json["runs"] = {{"stored", totals.runs},
                    {"queued", totals.queued},
                    {"bytes", totals.bytes},
                    {"error", error.empty() ? Json() : Json(error)}};
  }
  for (const auto& one : status.certificates) json["certificates"].push_back(certificate_json(one));
  return json;
}

// An array for each quantity, which is a third of the size of an object for each second.
Json timeline_json(const core::PoolStats& pool, core::Instant now) {
  const auto column = [&](auto value_of) {
    Json values = Json::array();
    for (const auto& point : pool.timeline) values.push_back(value_of(point));
    return values;
  };
  using Point = const core::TimelinePoint&;
  return {{"age_s", column([&](Point p) { return seconds_since(p.time, now); })},
          {"workers", column([](Point p) { return p.workers; })},
          {"busy", column([](Point p) { return p.peak_busy; })},
          {"queued", column([](Point p) { return p.peak_queued; })},
          {"completed_per_s", column([](Point p) { return rounded(p.completed_per_second); })},
          {"wait_p99_ms", column([](Point p) { return milliseconds(p.wait_p99_seconds); })},
          {"run_p99_ms", column([](Point p) { return milliseconds(p.run_p99_seconds); })}};
}

Json decisions_json(const core::PoolStats& pool, core::Instant now) {
  Json decisions = Json::array();
  for (const core::Resize& resize : pool.resizes) {
    const core::ReasonText& reason = text_of(resize.decision.reason);
    decisions.push_back({{"age_s", seconds_since(resize.time, now)},
                         {"from", resize.from},
                         {"to", resize.decision.workers},
                         {"reason", std::string(reason.name)},
                         {"explanation", std::string(reason.explanation)}});
  }
  return decisions;
}

// A reload error may quote bytes of a file that is not UTF-8.
std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string render_stats(const ServiceStatus& status, const net::ServerStats& server,
                         core::Instant now) {
  return one_line(server_json(status, server, now));
}

std::string render_history(const ServiceStatus& status, const net::ServerStats& server,
                           core::Instant now) {
  Json json = server_json(status, server, now);
  for (const auto& pool : status.pools) {
    json["pools"][pool.name]["timeline"] = timeline_json(pool, now);
    json["pools"][pool.name]["decisions"] = decisions_json(pool, now);
  }
  return one_line(json);
}

}  // namespace tidepool::service
