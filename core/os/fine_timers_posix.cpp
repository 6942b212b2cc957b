#include "core/os/fine_timers.h"

namespace tidepool::os {

void FineTimers::begin() {}

void FineTimers::end() {}

}  // namespace tidepool::os
