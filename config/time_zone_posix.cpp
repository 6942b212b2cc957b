#include <ctime>

#include "config/cron.h"

namespace tidepool::config {

UtcOffset local_time_zone() {
  return [](std::chrono::sys_seconds time) {
    const std::time_t seconds = time.time_since_epoch().count();
    std::tm local{};
    tzset();  // localtime_r alone would not notice a change of the machine's zone.
    localtime_r(&seconds, &local);
    return std::chrono::seconds(local.tm_gmtoff);
  };
}

}  // namespace tidepool::config
