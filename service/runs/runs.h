#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "config/settings.h"
#include "net/routing/server_settings.h"
#include "service/runs/run_status.h"
#include "service/runs/store_stats.h"

namespace tidepool::service {

class Job;

struct RunError {
  enum class Kind { unknown_run, bad_request, busy, unavailable };

  Kind kind;
  std::string why;

  static RunError unknown_run() {
    return {Kind::unknown_run, "no run has this id; an attached run is forgotten when it ends"};
  }

  // The work protocol's.
  std::string_view code() const {
    if (kind == Kind::busy) return "busy";
    return kind == Kind::unavailable ? "unavailable" : "bad_request";
  }
};

// Which run, and who asks. A key's name sees only its own runs, and an empty caller sees all.
struct RunQuery {
  std::string id;
  std::string caller;
  std::stop_token abandoned{};  // Once this is set, the callback may be dropped without a call.
};

// A part of what a run's latest attempt has written.
struct RunOutput {
  RunStatus run;
  std::string bytes;
};

// Every run of a job, attached or stored, whatever the protocol. Any thread may ask, and no call
// blocks. Each callback is called once, on any thread, and must not block.
class Runs {
 public:
  template <typename Value>
  using Then = std::function<void(std::variant<Value, RunError>)>;

  // A job as it is in force, and where it runs.
  struct Placement {
    std::shared_ptr<Job> job;
    net::Route route;

    bool is(const Placement& other) const {
      return job == other.job && route.pool == other.route.pool &&
             route.keeps_own_time == other.route.keeps_own_time;
    }
  };
  struct Setup {
    config::RunSettings store;
    std::map<std::string, Placement> jobs;
  };

  // The most bytes that one call of follow() gives.
  static constexpr std::size_t kLargestPiece = 1 << 20;

  // `mend` ends the error for a store that this account may not write, and says what to do.
  explicit Runs(std::string mend);
  ~Runs();

  // Calls back once the run is on disk.
  void start(RunOrder order, Then<RunStatus> then);

  void status(RunQuery query, Then<RunStatus> then);

  // Newest first.
  void list(RunFilter filter, std::string caller, Then<std::vector<RunStatus>> then);

  // Waits for the end, and gives what RUN would have replied.
  void result(RunQuery query, Then<Reply> then);

  // Waits for standard output past `offset`. No bytes means that the run has ended. A retry starts
  // the output afresh, which shows in the size of `run.earlier`.
  void follow(RunQuery query, std::uint64_t offset, Then<RunOutput> then);

  // Without waiting: all standard output so far, or the end of standard error.
  void output(RunQuery query, Then<RunOutput> then);
  void error_tail(RunQuery query, Then<RunOutput> then);

  // A run that has ended stays as it is.
  void cancel(RunQuery query, Then<RunStatus> then);

  StoreStats stats() const;

  // For the route of RUN: makes each request an attached run of this job.
  net::TicketOffice attach(std::shared_ptr<Job> job);

  // The rest is for the thread that controls the server.

  // A change of settings that is under way. What is asked meanwhile waits for its end, so a request
  // that comes under the new settings finds its job.
  class Change {
   public:
    explicit Change(Runs& runs);
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;
    ~Change();

    void adopt(Setup setup);

   private:
    struct Outcome;
    const std::shared_ptr<Outcome> outcome_;
  };

  // Stored runs that have not started stay queued, for the next start of the server.
  void stop_starting();

  // Waits until no stored run is running and all is saved. False if the deadline came first.
  bool wait_until_idle(core::Instant deadline);

  // Interrupts the stored runs that are running, waits for them, and lets go of jobs and pools.
  void close();

 private:
  class Office;
  std::unique_ptr<Office> office_;
};

}  // namespace tidepool::service
