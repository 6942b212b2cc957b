#include "core/stats/sizing.h"

#include <cmath>

namespace tidepool::core {

Sizing smallest_pool(const Traffic& traffic, double tolerance_seconds, double share) {
  const double load = traffic.erlangs();
  // Erlang B by its recurrence, which stays between 0 and 1 where the factorials would overflow.
  double blocking = 1;
  for (std::size_t workers = 1;; ++workers) {
    const auto size = static_cast<double>(workers);
    blocking = load * blocking / (size + load * blocking);
    if (size <= load) continue;
    const double waits_at_all = size * blocking / (size - load * (1 - blocking));
    const double over =
        waits_at_all * std::exp(-(size - load) * tolerance_seconds / traffic.service_seconds);
    if (over <= share) return {workers, over};
  }
}

}  // namespace tidepool::core
