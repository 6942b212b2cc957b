#include "service/monitoring/diagnosis.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "core/utc.h"
#include "service/logging/line_format.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using core::Duration;
using core::Outcome;
using enum TroubleKind;

// As long as the shipped scrape interval, so that no scrape misses one.
constexpr auto kLately = 15s;
constexpr auto kSkew = 2s;  // Two counters of one event may be seen to rise in different rounds.
constexpr auto kStall = 5s;
constexpr auto kLongWait = 1s;
constexpr auto kJobSpan = 60s;
constexpr auto kLogSpan = 10min;
constexpr auto kGoneSpan = 1h;
constexpr auto kShortestHang = 5s;
constexpr std::uint64_t kFewestFailures = 10;

std::string duration_text(Duration duration) {
  const double seconds = core::to_seconds(duration);
  if (seconds >= 120) return fmt::format("{:.0f} min", seconds / 60);
  if (seconds >= 10) return fmt::format("{:.0f} s", seconds);
  return seconds >= 1 ? fmt::format("{:.1f} s", seconds) : fmt::format("{:.0f} ms", seconds * 1e3);
}

std::string minute_of(std::chrono::system_clock::time_point time) {
  return time_stamp(time).substr(0, 16).replace(10, 1, " ");
}

// Failures that come and go, as against one spell of them that a success has ended.
bool fails_now_and_then(const JobStats& job) {
  int spells = 0;
  bool was_ok = true;
  for (const RunTime& run : job.latest_times) {
    if (was_ok && !run.succeeded) ++spells;
    was_ok = run.succeeded;
  }
  return spells > 1;
}

class Examination {
 public:
  Examination(const ServiceStatus& status, Meters& meters) : status_(status), meters_(meters) {}

  void examine(const net::ServerStats& server) {
    constexpr std::array<const char*, 4> kStates = {
        "", "it is paused: new connections are turned away, and existing ones go on",
        "it is draining: about to stop, and still serving",
        "it is stopping: finishing accepted work and taking no more"};
    const auto turned_away = meters_.read("turned away", {}, server.turned_away, kLately);
    if (server.state != net::ServerState::running) {
      add(not_serving, {}, kStates[static_cast<std::size_t>(server.state)]);
    } else if (turned_away.count > 0) {
      add(turning_away, {},
          fmt::format("{} in the last {}; the log says who and why", turned_away.count,
                      duration_text(kLately)),
          turned_away.count);
    }
    if (!status_.reload_error.empty()) add(config_refused, {}, status_.reload_error);
    for (const config::JobFileProblem& problem : status_.job_files) {
      add(job_file_refused, core::as_utf8(core::to_utf8(problem.file)),
          problem.error +
              (problem.keeps_old_version ? "; its last good version still serves" : ""));
    }
    examine_store();
    if (const auto lost = meters_.read("lost", {}, status_.dropped_log_lines, kLogSpan);
        lost.count > 0) {
      add(losing_log_lines, {},
          fmt::format("{} in the last {}; the disk is full or slow", lost.count,
                      duration_text(kLogSpan)),
          lost.count);
    }
  }

  void examine(const CertificateStatus& certificate) {
    const std::string end = fmt::format("{} ends at {}", certificate.subject, certificate.expires);
    if (certificate.time_left < 0s) {
      add(certificate_expired, certificate.file, end).since += certificate.time_left;
    } else if (certificate.time_left <= CertificateStatus::kNotice) {
      add(certificate_expiring, certificate.file, end);
    }
    if (!certificate.error.empty()) add(certificate_refused, certificate.file, certificate.error);
  }

  // A key that has expired is no trouble: that is what its date is for.
  void examine(const KeyExpiry& key) {
    const auto days_left = key.last_day - std::chrono::floor<std::chrono::days>(status_.wall_time);
    if (days_left.count() < 0 || days_left >= KeyExpiry::kNotice) return;
    add(key_expiring, key.name, "its last day is " + core::utc_text(key.last_day) + ", in UTC");
  }

  void examine(const core::PoolStats& pool) {
    examine_refusals(pool);
    examine_waits(pool);

    // A job's failures are reported as that job's trouble, and not as its pool's.
    const auto failed = meters_.read("failed", pool.name, pool.count(Outcome::failed), kLately);
    const auto ok = meters_.read("ok", pool.name, pool.count(Outcome::ok), kLately);
    const bool is_due_to_a_job = std::ranges::any_of(status_.jobs, [&](const JobStats& job) {
      return job.pool == pool.name && has_failed_within(job, kLately + kSkew);
    });
    if (failed.count >= std::max(ok.count, kFewestFailures) && !is_due_to_a_job) {
      add(requests_failing, pool.name,
          fmt::format("{} of the {} in the last {}", failed.count, failed.count + ok.count,
                      duration_text(kLately)),
          failed.count);
    }
  }

  void examine(const JobStats& job) {
    const std::string& obstacle = job.problem.empty() ? job.start_error : job.problem;
    if (!obstacle.empty()) add(cannot_start, job.name, obstacle);
    if (!job.held_back.empty()) {
      add(held_back, job.name,
          fmt::format("{} queued, to be tried again: {}", job.queued, job.held_back), job.queued);
    }
    const bool schedule_fails = examine_schedules(job);
    const std::string failure = failure_of(job);
    if (!failure.empty() && obstacle.empty() && !schedule_fails)
      add(job_failing, job.name, failure);
    if (!job.under_way.empty()) examine_oldest_run(job);
    examine_limit(job);
  }

  std::vector<Trouble> findings() && { return std::move(found_); }

 private:
  // `size` says how bad it is now, as against other moments of the same trouble.
  Trouble& add(TroubleKind kind, const std::string& subject, const std::string& detail,
               std::uint64_t size = 0) {
    return *found_.insert(std::ranges::upper_bound(found_, kind, {}, &Trouble::kind),
                          {kind, subject, detail, status_.wall_time, {}, {size, detail}});
  }

  static std::chrono::milliseconds in_ms(Duration age) {
    return std::chrono::floor<std::chrono::milliseconds>(age);
  }

  bool listens_for(net::Protocol protocol) const {
    return std::ranges::count(status_.listeners, protocol, &net::Listening::protocol) > 0;
  }

  // No trouble quotes a script's error or a run's id, so it says where they are.
  std::string where_to_see_runs(const std::string& job, std::string_view state) const {
    const std::string command = fmt::format("tidepool runs --job {} --state {}", job, state);
    if (!listens_for(net::Protocol::api)) return "; see: " + command;
    return "; see the console's history" +
           (listens_for(net::Protocol::work) ? ", or: " + command : "");
  }

  std::string where_to_see_error(const JobStats& job, const FailedRun& failure) const {
    const JobVersion* version = status_.version_of(job.name);
    const std::size_t attempt = failure.run.attempt;  // 0 for an attached run.
    if (attempt == 0 && !(version && version->settings.history)) {
      return R"(; only its caller has the error, unless you set "history": true)";
    }
    if (attempt > 0 && version && attempt <= version->settings.retries && job.queued > 0) {
      return where_to_see_runs(job.name, "queued");
    }
    return where_to_see_runs(job.name,
                             failure.outcome == JobOutcome::interrupted ? "interrupted" : "failed");
  }

  void examine_store() {
    if (!status_.store.error.empty()) add(store_failing, {}, status_.store.error);
    for (const auto& [job, failed] : status_.store.failed_without_job) {
      if (meters_.read("without job", job, failed, kGoneSpan).count == 0) continue;
      add(job_gone, job, fmt::format("{} in all{}", failed, where_to_see_runs(job, "failed")));
    }
    std::uint64_t refused = 0;
    for (const JobStats& job : status_.jobs) {
      if (job.refused_for_room == 0) continue;
      refused += meters_.read("no room", job.name, job.refused_for_room, kLately).count;
      refused_by_store_[job.pool] +=
          meters_.read("no room, longer", job.name, job.refused_for_room, kLately + kSkew).count;
    }
    if (refused == 0) return;
    add(store_full, {},
        fmt::format(
            "{} refused in the last {}, since unfinished runs fill runs.max_bytes; {} queued",
            refused, duration_text(kLately), status_.store.totals.queued),
        refused);
  }

  // Empty unless the job is failing. Failures from before its settings changed say nothing of it.
  std::string failure_of(const JobStats& job) {
    const auto failures = meters_.read("job failures", job.name, job.failures, kJobSpan);
    const auto ok = meters_.read("job ok", job.name, job.count(JobOutcome::ok), kJobSpan);
    const JobVersion* version = status_.version_of(job.name);
    const auto is_current = [&](auto time) {
      return version == nullptr || time >= version->changed;
    };

    if (job.latest_failures.empty()) {
      const bool failed =
          job.last_stored_state == "failed" || job.last_stored_state == "interrupted";
      if (!failed || job.count(JobOutcome::ok) > 0 || !job.last_stored_end) return {};
      const bool is_deleted = status_.wall_time - *job.last_stored_end > status_.runs_kept_for;
      if (is_deleted || !is_current(*job.last_stored_end + 1s)) return {};
      return fmt::format("its last stored run ended as {} at {}{}", job.last_stored_state,
                         minute_of(*job.last_stored_end),
                         where_to_see_runs(job.name, job.last_stored_state));
    }

    const FailedRun& last = job.latest_failures.back();
    if (!is_current(last.run.wall_began)) return {};
    std::string how_many;
    if (job.failures_in_a_row > 1) {
      how_many = fmt::format("its last {} runs failed", job.failures_in_a_row);
    } else if (job.failures_in_a_row == 1) {
      how_many = "its last run failed";
    } else if (failures.count > 1 && 9 * failures.count >= ok.count && fails_now_and_then(job)) {
      how_many = fmt::format("{} of {} runs failed in the last minute", failures.count,
                             failures.count + ok.count);
    } else {
      return {};
    }
    return how_many + "; the latest: " + last.why + where_to_see_error(job, last);
  }

  // Returns whether one is failing.
  bool examine_schedules(const JobStats& job) {
    const auto failing = std::ranges::find_if(job.schedules, &ScheduleStats::is_failing);
    if (failing != job.schedules.end()) {
      add(schedule_failing, job.name,
          fmt::format(
              "\"{}\" {}{}", failing->cron,
              failing->last_success ? "last succeeded at " + minute_of(*failing->last_success)
                                    : "has not succeeded yet",
              where_to_see_runs(job.name,
                                failing->last_state == "interrupted" ? "interrupted" : "failed")));
    }
    for (const ScheduleStats& schedule : job.schedules) {
      const bool is_unfinished =
          schedule.last_state == "queued" || schedule.last_state == "running";
      if (!is_unfinished || !schedule.last_skipped || schedule.last_skipped < schedule.last_due)
        continue;
      add(schedule_skipping, job.name,
          fmt::format("\"{}\" was due at {}, and its last run is still {}", schedule.cron,
                      minute_of(*schedule.last_skipped), schedule.last_state));
      break;
    }
    return failing != job.schedules.end();
  }

  // A run that has just ended leaves a place free for a moment, so the trouble lingers.
  void examine_limit(const JobStats& job) {
    const auto pool = std::ranges::find(status_.pools, job.pool, &core::PoolStats::name);
    const bool keeps_waiting = job.waiting > 0 && job.max_concurrent > 0 &&
                               job.running >= job.max_concurrent && pool != status_.pools.end() &&
                               pool->queued_for_gate > 0 && pool->oldest.waiting >= kLongWait;
    if (!meters_.held("at limit", job.name, keeps_waiting, kSkew)) return;
    add(at_limit, job.name,
        fmt::format("{} waiting, and max_concurrent is {}", job.waiting, job.max_concurrent),
        job.waiting);
  }

  bool has_failed_within(const JobStats& job, Duration span) const {
    if (job.latest_failures.empty()) return false;
    const FailedRun& last = job.latest_failures.back();
    return status_.time - (last.run.began + last.took) < span;
  }

  void examine_refusals(const core::PoolStats& pool) {
    auto busy = meters_.read("busy", pool.name, pool.count(Outcome::busy), kLately);
    busy.count -= std::min(busy.count, refused_by_store_[pool.name]);
    const auto late = meters_.read("timeout", pool.name, pool.count(Outcome::timeout), kLately);
    if (busy.count + late.count == 0) return;
    const double rate = (busy.count > 0 ? busy.per_second : 0) + late.per_second;
    std::string detail = fmt::format("{:.{}f} a second; in the last {}, ", rate, rate < 10 ? 1 : 0,
                                     duration_text(kLately));
    if (busy.count > 0)
      detail +=
          fmt::format("{} found no room (max_queue is {})", busy.count, pool.options.max_queue);
    if (busy.count > 0 && late.count > 0) detail += " and ";
    if (late.count > 0)
      detail +=
          fmt::format("{} waited for max_wait_ms ({})", late.count, pool.options.max_wait.count());
    if (pool.queued_for_gate > 0) {
      detail += fmt::format("; {} of the {} waiting now are held by a job's max_concurrent",
                            pool.queued_for_gate, pool.queued);
    }
    add(refusing, pool.name, detail, busy.count + late.count);
  }

  // Calls that only wait for a job's max_concurrent are reported as that job's trouble.
  void examine_waits(const core::PoolStats& pool) {
    const Duration waited = pool.oldest.waiting_for_worker;
    const std::size_t waiting = pool.queued - pool.queued_for_gate;
    const auto finished = meters_.read("completed", pool.name, pool.completed(), kStall);
    if (waited >= kStall && pool.busy >= pool.workers && finished.count == 0) {
      const std::string detail = fmt::format(
          "every worker is held and nothing finishes; the oldest request has run for "
          "{}, and the oldest of {} waiting has waited {}",
          duration_text(pool.oldest.running), waiting, duration_text(waited));
      add(stalled, pool.name, detail).since -= in_ms(waited);
      return;
    }
    Duration longest = waited;
    for (const core::TimelinePoint& point : pool.timeline) {
      if (status_.time - point.time >= kLately) continue;
      longest = std::max(longest, point.oldest.waiting_for_worker);
    }
    if (longest < kLongWait) return;
    add(long_waits, pool.name,
        fmt::format("for up to {} in the last {}; {} waiting now", duration_text(longest),
                    duration_text(kLately), waiting),
        static_cast<std::uint64_t>(in_ms(longest).count()));
  }

  void examine_oldest_run(const JobStats& job) {
    const Duration age = status_.time - job.under_way.front().began;
    const bool has_succeeded = job.count(JobOutcome::ok) > 0;
    const Duration expected = has_succeeded ? 3 * job.longest_success : job.timeout / 2;
    if (age < std::max<Duration>(expected, kShortestHang)) return;
    add(overdue, job.name,
        fmt::format("a run has lasted {} of the {} allowed; {}", duration_text(age),
                    duration_text(job.timeout),
                    has_succeeded
                        ? "its longest good run took " + duration_text(job.longest_success)
                        : "none has succeeded yet"))
        .since -= in_ms(age);
  }

  const ServiceStatus& status_;
  Meters& meters_;
  std::map<std::string, std::uint64_t> refused_by_store_;  // By pool, which counts them as busy.
  std::vector<Trouble> found_;
};

}  // namespace

std::vector<Trouble> diagnose(const ServiceStatus& status, const net::ServerStats& server,
                              Meters& meters) {
  meters.begin_round(status.time);
  Examination examination(status, meters);
  examination.examine(server);
  for (const auto& certificate : status.certificates) examination.examine(certificate);
  for (const auto& key : status.keys) examination.examine(key);
  for (const auto& pool : status.pools) examination.examine(pool);
  for (const auto& job : status.jobs) examination.examine(job);
  return std::move(examination).findings();
}

}  // namespace tidepool::service
