#pragma once

#include <optional>

#include "core/tuner/snapshot.h"

namespace tidepool::core {

// Notices that a pool has been given other work: its tasks take a time, or an amount of CPU, that
// no change in the number of busy workers explains.
class WorkWatch {
 public:
  // Once for each change, returns what the work was like before it.
  std::optional<Activity> observe(const Snapshot& now);

 private:
  Activity window_;
  Activity usual_;              // The earlier windows of this work, fading.
  double windows_ = 0;          // How many those are, and
  double squares_ = 0;          // the sum of their squared surprises; both fade alike.
  bool is_suspicious_ = false;  // The last window was too odd for chance.
};

}  // namespace tidepool::core
