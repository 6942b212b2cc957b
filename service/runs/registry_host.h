#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "service/runs/model/run.h"
#include "service/runs/requests.h"
#include "service/runs/run_setup.h"
#include "service/runs/store/store_writer.h"

// What the registry needs from outside: a clock, pools, folders and reads of the store.
namespace tidepool::service {

// What a worker needs to start an attempt.
struct LaunchOrder {
  RunRecord record;
  RunInput input;
  std::shared_ptr<RunFolder> folder;
  std::shared_ptr<Spool> output;
  std::uint64_t number = 0;  // Counts the job's runs.
};

// One run's place in a pool. It tells the registry what becomes of it. Any thread.
class RunTask {
 public:
  virtual ~RunTask() = default;

  virtual void submit() = 0;
  virtual void withdraw(core::Fate fate) = 0;

  // The pool has handed it back for flow control. Calls Registry::resume() when that allows.
  virtual void postponed() = 0;

  // For the worker that has taken it. With no order, it starts nothing.
  virtual void decide(std::optional<LaunchOrder> order) = 0;

  // stop() gives the program grace_ms to exit, and kill() does not.
  virtual void stop() = 0;
  virtual void kill() = 0;
};

// A question about a run that is not in memory.
struct Lookup {
  std::string id;
  std::uint64_t question = 0;
  bool with_output = false;
  std::stop_token abandoned;
};
using LookupResult = std::variant<LoadedRun, net::Error>;

struct Listing {
  RunFilter filter;
  net::Principal asker;
  std::stop_token abandoned;
  Then<std::vector<RunStatus>> then;

  // The runs that memory knows better than the store does, and those of them that are to be listed.
  std::set<std::string> known;
  std::vector<RunStatus> runs;

  bool has_store = false;
  std::string store_error;
};

// A job's params as they are shown.
struct ShownParams {
  std::string json = "{}";
  bool has_secret = false;
};

class RegistryHost {
 public:
  // These four are called from within the registry, so they must not block or call it.
  virtual Moment now() = 0;
  virtual std::shared_ptr<RunTask> prepare(const std::string& id,
                                           std::shared_ptr<const Placement> placement,
                                           std::shared_ptr<Attachment> caller) = 0;
  virtual std::shared_ptr<RunFolder> folder(const std::string& name, bool may_exist) = 0;
  virtual ShownParams show(const Placement& job, const std::string& params) = 0;

  // The rest are effects.

  // Gives look_up_run()'s result to Registry::found().
  virtual void look_up(Lookup lookup) = 0;

  // Calls answer_listing().
  virtual void list(Listing listing) = 0;

  // Registry::next_batch() is wanted.
  virtual void wake() = 0;

 protected:
  ~RegistryHost() = default;
};

// These two wait for the disk.
LookupResult look_up_run(Store& store, const Lookup& lookup);
void answer_listing(Store& store, Listing listing);

net::Error unknown_run();

// Calls back. If that fails, as for want of memory, it calls back with the failure.
template <typename Value, typename Answer>
void tell(const Then<Value>& then, Answer&& answer) {
  try {
    then(std::forward<Answer>(answer));
  } catch (const std::exception& error) {
    then(net::Error{net::ErrorCode::unavailable, error.what()});
  }
}

}  // namespace tidepool::service
