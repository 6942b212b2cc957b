#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/mutex.h"
#include "net/routing/ticket.h"
#include "service/runs/live_run.h"
#include "service/runs/run_id.h"

namespace tidepool::service {

// The runs whose callers are waiting for them. They are only ever in memory. Any thread.
class AttachedRuns {
 public:
  AttachedRuns(RunIds& ids, const LiveRun::Listener& listener) : ids_(ids), listener_(listener) {}

  std::unique_ptr<net::Ticket> issue(Job& job, const net::Ticket::Holder& holder);

  // A run that is being followed can still be found for a while after its end, so that its follower
  // can come back for the last of its output.
  std::shared_ptr<LiveRun> find(const std::string& id, bool to_follow);

  // Those that have not ended, newest first.
  std::vector<RunStatus> list(const RunFilter& filter, const std::string& caller) const;

  // Takes it out of its pool's queue, if it is there.
  void withdraw(const std::string& id);

 private:
  class Ticket;

  struct Entry {
    std::shared_ptr<LiveRun> run;
    core::Executor& pool;
    core::Slice request;
    bool is_followed = false;
  };

  struct Lingering {
    std::shared_ptr<LiveRun> run;
    core::Instant until;
    std::size_t bytes;
  };

  void remove(const std::string& id);
  void forget_old(core::Instant now) TIDEPOOL_REQUIRES(mutex_);

  RunIds& ids_;
  const LiveRun::Listener& listener_;

  mutable os::Mutex mutex_;
  std::map<std::string_view, Entry> entries_ TIDEPOOL_GUARDED_BY(mutex_);  // By the run's own id.
  std::deque<Lingering> lingering_ TIDEPOOL_GUARDED_BY(mutex_);
  std::size_t lingering_bytes_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tidepool::service
