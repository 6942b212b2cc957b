#include "service/monitoring/diagnosis.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/format.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using core::Duration;
using core::Outcome;
using enum TroubleKind;

// As long as the shipped scrape interval, so that no scrape misses one.
constexpr auto kLately = 15s;
constexpr auto kStall = 5s;
constexpr auto kLongWait = 1s;
constexpr auto kJobSpan = 60s;
constexpr auto kLogSpan = 10min;
constexpr auto kShortestHang = 5s;
constexpr std::uint64_t kFewestFailures = 10;

std::string words_for(Duration duration) {
  const double seconds = core::to_seconds(duration);
  if (seconds >= 120) return fmt::format("{:.0f} min", seconds / 60);
  if (seconds >= 10) return fmt::format("{:.0f} s", seconds);
  return seconds >= 1 ? fmt::format("{:.1f} s", seconds) : fmt::format("{:.0f} ms", seconds * 1e3);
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
                      words_for(kLately)));
    }
    if (!status_.reload_error.empty()) add(config_refused, {}, status_.reload_error);
    if (!status_.store.error.empty()) add(store_failing, {}, status_.store.error);
    if (const auto lost = meters_.read("lost", {}, status_.dropped_log_lines, kLogSpan);
        lost.count > 0) {
      add(losing_log_lines, {},
          fmt::format("{} in the last {}; the disk is full or slow", lost.count,
                      words_for(kLogSpan)));
    }
  }

  void examine(const CertificateStatus& certificate) {
    const std::string end = fmt::format("{} ends at {}", certificate.subject, certificate.expires);
    if (certificate.time_left < 0s) {
      add(certificate_expired, certificate.file, end, -certificate.time_left);
    } else if (certificate.time_left <= CertificateStatus::kNotice) {
      add(certificate_expiring, certificate.file, end);
    }
    if (!certificate.error.empty()) add(certificate_refused, certificate.file, certificate.error);
  }

  void examine(const core::PoolStats& pool) {
    examine_refusals(pool);
    examine_waits(pool);

    // A job's failures are told of the job.
    const auto failed = meters_.read("failed", pool.name, pool.count(Outcome::failed), kLately);
    const auto ok = meters_.read("ok", pool.name, pool.count(Outcome::ok), kLately);
    const bool is_a_jobs = std::ranges::any_of(status_.jobs, [&](const JobStats& job) {
      return job.pool == pool.name && has_failed_within(job, kLately + 2s);
    });
    if (failed.count >= std::max(ok.count, kFewestFailures) && !is_a_jobs) {
      add(requests_failing, pool.name,
          fmt::format("{} of the {} in the last {}", failed.count, failed.count + ok.count,
                      words_for(kLately)));
    }
  }

  void examine(const JobStats& job) {
    const auto failures = meters_.read("job failures", job.name, job.failures, kJobSpan);
    const auto ok = meters_.read("job ok", job.name, job.count(JobOutcome::ok), kJobSpan);
    if (!job.problem.empty() || !job.start_error.empty()) {
      add(cannot_start, job.name, job.problem.empty() ? job.start_error : job.problem);
    } else if (job.failures_in_a_row > 0 ||
               (failures.count > 1 && 9 * failures.count >= ok.count)) {
      const std::string how_many =
          job.failures_in_a_row > 1 ? fmt::format("its last {} runs failed", job.failures_in_a_row)
          : job.failures_in_a_row == 1 ? "its last run failed"
                                       : fmt::format("{} of {} runs failed in the last minute",
                                                     failures.count, failures.count + ok.count);
      add(job_failing, job.name, how_many + "; the latest: " + job.latest_failures.back().why);
    }
    if (!job.under_way.empty()) examine_oldest_run(job);
  }

  std::vector<Trouble> findings() && { return std::move(found_); }

 private:
  void add(TroubleKind kind, const std::string& subject, std::string detail, Duration age = {}) {
    found_.insert(std::ranges::upper_bound(found_, kind, {}, &Trouble::kind),
                  {kind, subject, std::move(detail),
                   status_.wall_time - std::chrono::floor<std::chrono::milliseconds>(age)});
  }

  bool has_failed_within(const JobStats& job, Duration span) const {
    if (job.latest_failures.empty()) return false;
    const FailedRun& last = job.latest_failures.back();
    return status_.time - (last.run.began + last.took) < span;
  }

  void examine_refusals(const core::PoolStats& pool) {
    const auto busy = meters_.read("busy", pool.name, pool.count(Outcome::busy), kLately);
    const auto late = meters_.read("timeout", pool.name, pool.count(Outcome::timeout), kLately);
    if (busy.count + late.count == 0) return;
    const double rate = busy.per_second + late.per_second;
    std::string detail = fmt::format("{:.{}f} a second; in the last {}, ", rate, rate < 10 ? 1 : 0,
                                     words_for(kLately));
    if (busy.count > 0)
      detail +=
          fmt::format("{} found no room (max_queue is {})", busy.count, pool.options.max_queue);
    if (busy.count > 0 && late.count > 0) detail += " and ";
    if (late.count > 0)
      detail +=
          fmt::format("{} waited for max_wait_ms ({})", late.count, pool.options.max_wait.count());
    add(refusing, pool.name, std::move(detail));
  }

  void examine_waits(const core::PoolStats& pool) {
    const auto finished = meters_.read("completed", pool.name, pool.completed(), kStall);
    if (pool.oldest.waiting >= kStall && pool.busy >= pool.workers && finished.count == 0) {
      return add(
          stalled, pool.name,
          fmt::format("every worker is held and nothing finishes; the oldest request has run for "
                      "{}, and the oldest of {} waiting has waited {}",
                      words_for(pool.oldest.running), pool.queued, words_for(pool.oldest.waiting)),
          pool.oldest.waiting);
    }
    Duration longest = pool.oldest.waiting;
    for (const core::TimelinePoint& point : pool.timeline) {
      if (status_.time - point.time < kLately) longest = std::max(longest, point.oldest.waiting);
    }
    if (longest < kLongWait) return;
    add(long_waits, pool.name,
        fmt::format("for up to {} in the last {}; {} waiting now", words_for(longest),
                    words_for(kLately), pool.queued));
  }

  void examine_oldest_run(const JobStats& job) {
    const Duration age = status_.time - job.under_way.front().began;
    const bool has_succeeded = job.count(JobOutcome::ok) > 0;
    const Duration expected = has_succeeded ? 3 * job.longest_success : job.timeout / 2;
    if (age < std::max<Duration>(expected, kShortestHang)) return;
    add(overdue, job.name,
        fmt::format("a run has lasted {} of the {} allowed; {}", words_for(age),
                    words_for(job.timeout),
                    has_succeeded ? "its longest good run took " + words_for(job.longest_success)
                                  : "none has succeeded yet"),
        age);
  }

  const ServiceStatus& status_;
  Meters& meters_;
  std::vector<Trouble> found_;
};

}  // namespace

std::vector<Trouble> diagnose(const ServiceStatus& status, const net::ServerStats& server,
                              Meters& meters) {
  meters.begin_round(status.time);
  Examination examination(status, meters);
  examination.examine(server);
  for (const auto& certificate : status.certificates) examination.examine(certificate);
  for (const auto& pool : status.pools) examination.examine(pool);
  for (const auto& job : status.jobs) examination.examine(job);
  return std::move(examination).findings();
}

}  // namespace tidepool::service
