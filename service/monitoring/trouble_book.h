#pragma once

#include <chrono>
#include <vector>

#include "service/monitoring/trouble.h"

namespace tidepool::service {

struct Troubles {
  std::vector<Trouble> current;  // The worst first.
  std::vector<Trouble> past;     // The latest 20 to have ended, newest first, as at their worst.
};

TroubleNews compare(const std::vector<Trouble>& before, const std::vector<Trouble>& now);

// Takes what has just been found. A trouble keeps the time when it began, and the log is told when
// one begins and ends.
void update(Troubles& troubles, std::vector<Trouble> found,
            std::chrono::system_clock::time_point now);

}  // namespace tidepool::service
