#include "service/monitoring/stats_json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "service/logging/line_format.h"

namespace tidepool::service {
namespace {

using Json = nlohmann::ordered_json;

double rounded(double value) { return std::round(value * 1e4) / 1e4; }
double milliseconds(double seconds) { return rounded(seconds * 1e3); }
double milliseconds(core::Duration duration) { return milliseconds(core::to_seconds(duration)); }
double seconds_since(core::Instant then, core::Instant now) {
  return std::round(core::to_seconds(now - then) * 1e3) / 1e3;
}

template <typename Items, typename ToJson>
Json array_of(const Items& items, ToJson to_json) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(to_json(item));
  return array;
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
          {"cpu_share", rounded(cpu_share(pool))},
          {"failed", pool.failed()},
          {"max_queue", pool.options.max_queue},
          {"oldest_waiting_ms", milliseconds(pool.oldest.waiting)},
          {"oldest_running_ms", milliseconds(pool.oldest.running)}};
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json stamp_or_null(const std::optional<std::chrono::sys_seconds>& time) {
  return time ? Json(time_stamp(*time)) : Json();
}

Json schedule_json(const ScheduleStats& schedule) {
  return {{"cron", schedule.cron},
          {"next", stamp_or_null(schedule.next)},
          {"last_due", stamp_or_null(schedule.last_due)},
          {"last_state", text_or_null(schedule.last_state)},
          {"last_success", stamp_or_null(schedule.last_success)},
          {"last_skipped", stamp_or_null(schedule.last_skipped)}};
}

Json job_json(const JobStats& job) {
  Json json = Json::object();
  for (std::size_t i = 0; i < job.outcomes.size(); ++i) {
    json[std::string(kJobOutcomeNames[i])] = job.outcomes[i];
  }
  json.update({{"pool", job.pool},
               {"warm", job.warm},
               {"running", job.running},
               {"run_ms", percentiles(job.run)},
               {"mean_run_ms", milliseconds(job.run.mean_seconds())},
               {"processes", job.processes},
               {"processes_started", job.processes_started},
               {"start_error", text_or_null(job.start_error)},
               {"waiting", job.waiting},
               {"queued", job.queued},
               {"max_concurrent", job.max_concurrent},
               {"schedules", array_of(job.schedules, schedule_json)}});
  return json;
}

Json certificate_json(const CertificateStatus& certificate) {
  return {{"file", certificate.file},
          {"subject", certificate.subject},
          {"expires", certificate.expires},
          {"days_left", std::chrono::floor<std::chrono::days>(certificate.time_left).count()},
          {"error", text_or_null(certificate.error)}};
}

Json trouble_json(const Trouble& trouble) {
  return {{"kind", std::string(trouble.text().name)},
          {"severity", std::string(trouble.severity())},
          {"place", std::string(trouble.text().place.name)},
          {"subject", trouble.subject},
          {"summary", trouble.summary()},
          {"detail", trouble.detail},
          {"since", time_stamp(trouble.since)}};
}

Json listener_json(const net::Listening& listener) {
  return {{"protocol", std::string(name_of(listener.protocol))},
          {"address", listener.where()},
          {"tls", listener.tls}};
}

Json server_json(const Report& report) {
  const auto& [status, server, troubles] = report;
  Json pools = Json::object();
  for (const auto& pool : status.pools) pools[pool.name] = pool_json(pool);
  Json json = {{"name", status.name},
               {"version", TIDEPOOL_VERSION},
               {"state", std::string(name_of(server.state))},
               {"uptime_s", seconds_since(status.started, status.time)},
               {"time", time_stamp(status.wall_time)},
               {"troubles", array_of(troubles.current, trouble_json)},
               {"listeners", array_of(status.listeners, listener_json)},
               {"connections", server.connections},
               {"buffered_bytes", server.buffered_bytes},
               {"reload_error", text_or_null(status.reload_error)},
               {"pools", std::move(pools)}};
  for (const JobStats& job : status.jobs) json["jobs"][job.name] = job_json(job);
  const StoreTotals& totals = status.store.totals;
  const std::string& error = status.store.error;
  if (!status.jobs.empty() || totals.runs > 0 || !error.empty()) {
    json["runs"] = {{"stored", totals.runs},
                    {"queued", totals.queued},
                    {"bytes", totals.bytes},
                    {"error", text_or_null(error)}};
  }
  for (const auto& one : status.certificates) json["certificates"].push_back(certificate_json(one));
  return json;
}

// An array for each quantity, which is a third of the size of an object for each second.
Json timeline_json(const core::PoolStats& pool, core::Instant now) {
  const auto column = [&](auto value_of) { return array_of(pool.timeline, value_of); };
  using Point = const core::TimelinePoint&;
  return {{"age_s", column([&](Point p) { return seconds_since(p.time, now); })},
          {"workers", column([](Point p) { return p.workers; })},
          {"busy", column([](Point p) { return p.peak_busy; })},
          {"queued", column([](Point p) { return p.peak_queued; })},
          {"completed_per_s", column([](Point p) { return rounded(p.completed_per_second); })},
          {"failed_per_s", column([](Point p) { return rounded(p.failed_per_second); })},
          {"refused_per_s", column([](Point p) { return rounded(p.refused_per_second); })},
          {"oldest_waiting_ms", column([](Point p) { return milliseconds(p.oldest.waiting); })},
          {"oldest_running_ms", column([](Point p) { return milliseconds(p.oldest.running); })},
          {"wait_p99_ms", column([](Point p) { return milliseconds(p.wait_p99_seconds); })},
          {"run_p99_ms", column([](Point p) { return milliseconds(p.run_p99_seconds); })}};
}

Json decisions_json(const core::PoolStats& pool, core::Instant now) {
  Json decisions = Json::array();
  std::uint64_t number = 0;
  for (const std::uint64_t count : pool.decisions) number += count;
  number -= pool.resizes.size();
  for (const core::Resize& resize : pool.resizes) {
    const core::ReasonText& reason = text_of(resize.decision.reason);
    decisions.push_back({{"number", ++number},
                         {"time", time_stamp(resize.wall_time)},
                         {"age_s", seconds_since(resize.time, now)},
                         {"from", resize.from},
                         {"to", resize.decision.workers},
                         {"reason", std::string(reason.name)},
                         {"explanation", std::string(reason.explanation)}});
  }
  return decisions;
}

Json pool_history(const core::PoolStats& pool, core::Instant now) {
  const auto minimum_json = [&](const core::Minimum& minimum) -> Json {
    return {{"age_s", seconds_since(minimum.time, now)}, {"workers", minimum.workers}};
  };
  return {{"timeline", timeline_json(pool, now)},
          {"minimums", array_of(pool.minimums, minimum_json)},
          {"decisions", decisions_json(pool, now)}};
}

Json run_json(const RunSketch& run, core::Duration took) {
  return {{"number", run.number},     {"started", time_stamp(run.wall_began)},
          {"ms", milliseconds(took)}, {"peer", run.peer},
          {"key", run.key},           {"attempt", run.attempt}};
}

Json failure_json(const FailedRun& failure) {
  Json json = run_json(failure.run, failure.took);
  json["ended"] = time_stamp(failure.run.wall_began +
                             std::chrono::floor<std::chrono::microseconds>(failure.took));
  json["why"] = failure.why;
  return json;
}

Json job_history(const JobStats& job, core::Instant now) {
  const auto under_way = [&](const RunSketch& run) { return run_json(run, now - run.began); };
  const auto time_json = [](const RunTime& run) -> Json {
    return {{"number", run.number}, {"ms", milliseconds(run.took)}, {"ok", run.succeeded}};
  };
  return {{"under_way", array_of(job.under_way, under_way)},
          {"failures", array_of(job.latest_failures, failure_json)},
          {"latest", array_of(job.latest_times, time_json)},
          {"last_stored_state", text_or_null(job.last_stored_state)}};
}

// A reload error may quote bytes of a file that is not UTF-8.
std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string render_stats(const Report& report) { return one_line(server_json(report)); }

std::string render_troubles(const std::vector<Trouble>& troubles) {
  return one_line({{"troubles", array_of(troubles, trouble_json)}});
}

std::string render_history(const Report& report) {
  const ServiceStatus& status = report.status;
  Json json = server_json(report);
  for (const auto& pool : status.pools)
    json["pools"][pool.name].update(pool_history(pool, status.time));
  for (const auto& job : status.jobs) json["jobs"][job.name].update(job_history(job, status.time));
  json["past_troubles"] = array_of(report.troubles.past, [](const Trouble& trouble) {
    Json past = trouble_json(trouble);
    past["until"] = time_stamp(trouble.until);
    return past;
  });
  json["try"] = status.line_to_try;
  json["needs_token"] = status.needs_token;
  return one_line(json);
}

}  // namespace tidepool::service
