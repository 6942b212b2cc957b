#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/cron.h"
#include "service/jobs/job_stats.h"
#include "service/runs/run_setup.h"
#include "service/runs/store/store.h"

namespace tidepool::service {

// Says which schedules are due. What has been done for each is the store's to remember, in the same
// transaction as its run, which is why no time gives two.
class Scheduler {
 public:
  struct Due {
    std::string key, job, params;
    WallTime since;
    std::optional<WallTime> time;  // Empty if no run is due, and it is only new to the store.
  };

  explicit Scheduler(config::UtcOffset time_zone) : time_zone_(std::move(time_zone)) {}

  void configure(const RunSetup& setup, WallTime now);
  void update(const std::vector<ScheduleRecord>& stored);

  std::vector<Due> due(WallTime now) const;
  std::optional<WallTime> next() const;

  // The keys that the store should forget, so that a schedule that returns owes nothing.
  std::vector<std::string> obsolete(
      const std::function<bool(const std::string& job)>& is_awaited) const;

  std::vector<ScheduleStats> stats(const std::string& job) const;

 private:
  struct Timetable {
    std::string job;
    config::Schedule schedule;
    std::size_t position = 0;  // Among its job's.
    ScheduleRecord record;
    std::optional<WallTime> next;
  };

  void set_record(Timetable& timetable, ScheduleRecord record) const;

  const config::UtcOffset time_zone_;
  std::map<std::string, Timetable> timetables_;  // By key, which begins with the job's name.
  std::set<std::string> stored_keys_;
};

}  // namespace tidepool::service
