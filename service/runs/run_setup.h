#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "config/settings.h"
#include "core/pool/gate.h"
#include "core/pool/packet.h"

namespace tidepool::service {

class Job;

// A job as it is in force, and where it runs.
struct Placement {
  std::shared_ptr<const config::JobSettings> settings;
  std::shared_ptr<Job> job;
  std::shared_ptr<core::Executor> pool;
  std::shared_ptr<core::Gate> gate;
  bool keeps_own_time = false;  // The pool's max_run does not apply.

  bool operator==(const Placement&) const = default;
};

struct RunSetup {
  config::RunSettings store;
  std::map<std::string, Placement> jobs;
  std::set<std::string> awaited_jobs;  // Gone for now. Their queued runs wait for them.

  // For this long after the server starts, queued runs also wait for a job that it has not yet had.
  core::Duration wait_for_unseen_jobs{};
};

}  // namespace tidepool::service
