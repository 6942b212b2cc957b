#include "service/runs/scheduler.h"

#include <algorithm>
#include <utility>

#include "net/secret.h"

namespace tidepool::service {
namespace {

// A schedule that is changed in any way is a new one.
std::string key_of(const std::string& job, const config::Schedule& schedule) {
  return job + '\n' +
         net::to_hex(net::sha256(schedule.cron + '\n' + schedule.params)).substr(0, 16);
}

std::optional<std::chrono::sys_seconds> in_seconds(std::optional<WallTime> time) {
  if (!time) return std::nullopt;
  return std::chrono::floor<std::chrono::seconds>(*time);
}

}  // namespace

void Scheduler::set_record(Timetable& timetable, ScheduleRecord record) const {
  if (!timetable.next || record.settled_until != timetable.record.settled_until) {
    timetable.next = config::Cron(timetable.schedule.cron)
                         .next_after(*in_seconds(record.settled_until), time_zone_);
  }
  timetable.record = std::move(record);
}

void Scheduler::configure(const RunSetup& setup, WallTime now) {
  std::map<std::string, Timetable> old = std::exchange(timetables_, {});
  for (const auto& [job, placement] : setup.jobs) {
    std::size_t position = 0;
    for (const config::Schedule& schedule : placement.settings->schedules) {
      const std::string key = key_of(job, schedule);
      if (auto kept = old.extract(key)) timetables_.insert(std::move(kept));
      const auto [place, is_new] = timetables_.try_emplace(key, Timetable{job, schedule});
      if (is_new) set_record(place->second, {key, now});
      place->second.position = position++;
    }
  }
}

void Scheduler::update(const std::vector<ScheduleRecord>& stored) {
  stored_keys_.clear();
  for (const ScheduleRecord& record : stored) {
    stored_keys_.insert(record.key);
    const auto timetable = timetables_.find(record.key);
    if (timetable != timetables_.end()) set_record(timetable->second, record);
  }
}

std::vector<Scheduler::Due> Scheduler::due(WallTime now) const {
  std::vector<Due> due;
  for (const auto& [key, timetable] : timetables_) {
    const bool is_due = timetable.next && *timetable.next <= now;
    if (!is_due && stored_keys_.contains(key)) continue;
    due.push_back({key, timetable.job, timetable.schedule.params, timetable.record.settled_until,
                   is_due ? timetable.next : std::nullopt});
  }
  return due;
}

std::optional<WallTime> Scheduler::next() const {
  std::optional<WallTime> first;
  for (const auto& [key, timetable] : timetables_) {
    if (timetable.next && (!first || timetable.next < first)) first = timetable.next;
  }
  return first;
}

std::vector<std::string> Scheduler::obsolete(
    const std::function<bool(const std::string& job)>& is_awaited) const {
  std::vector<std::string> keys;
  for (const std::string& key : stored_keys_) {
    if (!timetables_.contains(key) && !is_awaited(key.substr(0, key.rfind('\n'))))
      keys.push_back(key);
  }
  return keys;
}

std::vector<ScheduleStats> Scheduler::stats(const std::string& job) const {
  std::map<std::size_t, const Timetable*> in_order;
  for (auto entry = timetables_.lower_bound(job + '\n');
       entry != timetables_.end() && entry->second.job == job; ++entry) {
    in_order[entry->second.position] = &entry->second;
  }
  std::vector<ScheduleStats> stats;
  for (const auto& [position, timetable] : in_order) {
    const ScheduleRecord& record = timetable->record;
    stats.push_back(
        {.cron = timetable->schedule.cron,
         .next = in_seconds(timetable->next),
         .last_due = in_seconds(record.last_due),
         .last_success = in_seconds(record.last_success),
         .last_skipped = in_seconds(record.last_skipped),
         .last_state = std::string(record.last_state ? name_of(*record.last_state) : ""),
         .is_failing = record.is_failing});
  }
  return stats;
}

}  // namespace tidepool::service
