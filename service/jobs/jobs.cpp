#include "service/jobs/jobs.h"

#include <algorithm>
#include <utility>

#include "service/jobs/process_set.h"

namespace tidepool::service {
namespace {

constexpr std::chrono::seconds kTendPeriod{1};
constexpr std::chrono::milliseconds kTimeToExitAtStop{250};

}  // namespace

// All are asked first, so that their processes exit side by side.
Jobs::~Jobs() {
  stopping_ = true;
  changed_.set();
  tender_.reset();
  for (const auto& [name, job] : current_) retired_.push_back(job);
  for (const auto& job : retired_) {
    if (job->processes()) job->processes()->close();
  }
  const core::Instant deadline = core::Clock::now() + kTimeToExitAtStop;
  for (const auto& job : retired_) {
    if (job->processes()) job->processes()->wait_until_empty(deadline);
    job->record()->summarise(deadline + JobRecord::kPeriod);
  }
}

Jobs::ByName Jobs::prepare(const config::Settings& settings) {
  if (!tender_ && !settings.jobs.empty()) tender_.emplace([this] { tend_until_stopped(); });
  ByName jobs;
  const os::Lock lock(mutex_);
  for (const auto& [name, job] : settings.jobs) {
    const bool low_priority = settings.pools.at(job.pool).priority == Priority::low;
    const auto old = current_.find(name);
    if (old != current_.end() && old->second->has(job, low_priority)) {
      jobs.insert(*old);
      continue;
    }
    auto record = old == current_.end() ? std::make_shared<JobRecord>(name) : old->second->record();
    jobs[name] =
        std::make_shared<Job>(job, low_priority, std::move(record), [this] { changed_.set(); });
  }
  return jobs;
}

void Jobs::adopt(ByName jobs) {
  const os::Lock lock(mutex_);
  for (const auto& [name, job] : current_) {
    if (const auto kept = jobs.find(name); kept != jobs.end() && kept->second == job) continue;
    if (job->processes()) job->processes()->retire();
    job->record()->set_start_error({});
    retired_.push_back(job);
  }
  current_ = std::move(jobs);
  changed_.set();
}

std::vector<JobStats> Jobs::stats() const {
  std::vector<JobStats> stats;
  const os::Lock lock(mutex_);
  for (const auto& [name, job] : current_) {
    JobStats& one = stats.emplace_back(job->record()->stats());
    if (job->processes()) one.lent_processes = job->processes()->running();
    for (const auto& old : retired_) {
      if (one.lent_processes && old->name() == name && old->processes())
        *one.lent_processes += old->processes()->running();
    }
    one.pool = job->settings().pool;
    one.warm = job->settings().warm.has_value();
    one.max_concurrent = job->settings().max_concurrent;
    one.timeout = job->settings().timeout;
  }
  return stats;
}

void Jobs::tend_until_stopped() {
  os::name_thread("jobs");
  while (!stopping_) {
    core::Instant next = core::Clock::now() + kTendPeriod;
    try {
      next = tend();
    } catch (const std::exception&) {
      // The server is short of memory or handles, and the next round tries again.
    }
    changed_.wait_until(next);
  }
}

core::Instant Jobs::tend() {
  std::vector<std::shared_ptr<Job>> jobs;
  std::size_t retired = 0;
  {
    const os::Lock lock(mutex_);
    std::erase_if(retired_, [](const auto& job) {
      return job.use_count() == 1 && (!job->processes() || job->processes()->is_empty());
    });
    jobs = retired_;
    retired = jobs.size();
    for (const auto& [name, job] : current_) jobs.push_back(job);
  }
  core::Instant next = jobs.empty() ? core::Instant::max() : core::Clock::now() + kTendPeriod;
  for (const auto& job : jobs) {
    job->record()->summarise(core::Clock::now());
    if (job->processes()) next = std::min(next, job->processes()->tend(core::Clock::now()));
  }
  for (std::size_t i = retired; i < jobs.size(); ++i) jobs[i]->check_disk(core::Clock::now());
  return next;
}

}  // namespace tidepool::service
