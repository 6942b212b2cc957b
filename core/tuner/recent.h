#pragma once

#include <cstddef>

#include "core/tuner/snapshot.h"

namespace tidepool::core {

// What a pool's load has lately been like, for every part of the policy. Times are in seconds.
class Recent {
 public:
  void observe(const Snapshot& now);
  void resized() { since_resize_ = {}; }

  const Activity& usage() const { return usage_; }
  const Activity& since_resize() const { return since_resize_; }

  bool mostly_fails() const { return runs_.failed() > 3 * runs_.succeeded; }

  // Each is 0 until it has been seen.
  double mean_run() const { return runs_.mean_run(); }
  double mean_setup() const { return setups_.mean_setup(); }

  // For how long tasks have been running, and for how long of that none has finished.
  double at_work() const { return at_work_; }
  double silence() const { return silence_; }

  // The most workers that the CPU has room for, at what each uses of it now.
  double room_on_the_cpu() const { return room_; }

  // Whether the CPU has filled up since this load began, wherever its work is done.
  bool fills_the_cpu() const { return fills_; }

 private:
  void observe_cpu(const Snapshot& now);

  Activity usage_, runs_, setups_, since_resize_;
  double at_work_ = 0, silence_ = 0, room_ = 0, spare_at_rest_ = 0;
  bool fills_ = false;
};

}  // namespace tidepool::core
