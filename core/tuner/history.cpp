#include "core/tuner/history.h"

#include <utility>

namespace tidepool::core {
namespace {

constexpr std::size_t kKept = 64;

void remember(std::deque<Activity>& list, const Activity& activity) {
  list.push_front(activity);
  if (list.size() > kKept) list.pop_back();
}

Activity sum_covering(const std::deque<Activity>& list, double completions, double seconds) {
  Activity sum;
  for (const Activity& activity : list) {
    sum += activity;
    if (sum.completed >= completions && sum.seconds >= seconds) break;
  }
  return sum;
}

}  // namespace

void History::add(const Activity& tick) {
  remember(ticks_, tick);
  total_ += tick;
  unfinished_ += tick;
  if (tick.completed > 0) remember(finishes_, std::exchange(unfinished_, {}));
}

Activity History::last(Duration span) const { return sum_covering(ticks_, 0, to_seconds(span)); }

Activity History::last_completions(double count, double seconds) const {
  return sum_covering(finishes_, count, seconds);
}

}  // namespace tidepool::core
