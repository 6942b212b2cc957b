#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/time.h"

namespace tidepool::service {

// Decides when one job's processes start and end, and which call gets which. It has no thread,
// clock or process of its own: tell it what has happened, then do what next_action() says until it
// says nothing.
class ProcessPolicy {
 public:
  using ProcessId = std::uint64_t;
  using CallId = std::uint64_t;

  static constexpr std::chrono::seconds kLongestIdle{30};
  static constexpr std::chrono::milliseconds kLongestIdleWhenRetired{250};
  static constexpr std::chrono::milliseconds kFirstRetry{250}, kLongestRetry{10'000};

  // No spare is begun during this much of a fresh run, so that a short one has the machine.
  static constexpr std::chrono::milliseconds kUndisturbed{100};

  struct Rules {
    std::size_t least = 0;  // warm_min
    std::size_t most = 1;   // max_concurrent. Processes that are starting or leaving count.

    // Each process makes one run, so `least` counts only those that have not had theirs.
    bool is_fresh = false;

    // How many starts may be under way when a spare beyond `least` is begun. Zero for no such
    // spares.
    std::size_t most_starts_for_demand = 0;

    // A call that finds no spare runs cold, and never waits for a start.
    bool falls_back_to_cold = false;
  };

  struct Action {
    enum class Kind {
      start,        // Then say started(), start_failed() or gone().
      start_spare,  // The same, though no call is waiting for it.
      lend,         // Then say returned() or gone().
      run_cold,     // The call makes this process itself. Then say gone().
      refuse,       // The call gets the error of the last start, and no process.
      end,          // Even if it is still starting. Then say gone(), and nothing else.
    };

    Kind kind;
    ProcessId process = 0;
    CallId call = 0;
  };

  explicit ProcessPolicy(const Rules& rules) : rules_(rules), spares_wanted_(rules.least) {}

  // A process that has run for one owner is never lent to another.
  void call(CallId id, std::string owner);
  void withdraw(CallId id);

  void started(ProcessId id, core::Instant now);
  void returned(ProcessId id, core::Instant now);
  void gone(ProcessId id);

  // False if it counts as one failure with an earlier start that was under way at the same time.
  bool start_failed(ProcessId id, core::Instant now);

  // For a process that is idle or lent, and is to make no more runs.
  void spent(ProcessId id);

  // From now on it keeps a process only while calls still come, or after close() not at all.
  void retire();
  void close();

  std::optional<Action> next_action(core::Instant now);

  // When next_action() may next have something to say unprompted, apart from kLongestIdle passing.
  core::Instant next_due(core::Instant now) const;

  std::vector<ProcessId> idle() const;
  std::size_t lent() const { return count(State::lent); }
  bool is_empty() const { return processes_.empty(); }

 private:
  enum class State { starting, idle, lent, spent, leaving };

  struct Process {
    ProcessId id;
    State state;
    core::Instant since;
    std::optional<std::string> owner;
  };

  struct Call {
    CallId id;
    std::string owner;
  };

  Process& find(ProcessId id);
  std::size_t count(State state) const;
  std::size_t supply() const;
  Process* best_for(const Call& call);
  Process* longest_idle();
  Action lend(Action::Kind kind, Process& process, const std::deque<Call>::iterator& call,
              core::Instant now);
  Action start(Action::Kind kind, core::Instant now);
  static Action end(Process& process);
  std::optional<Action> serve_calls(core::Instant now);
  std::optional<Action> serve_cold(core::Instant now);
  std::optional<Action> trim(core::Instant now);
  core::Instant next_spare_at() const;

  Rules rules_;
  std::vector<Process> processes_;
  std::deque<Call> calls_;  // Those that wait, oldest first.
  ProcessId last_id_ = 0;
  std::size_t spares_wanted_;
  bool has_started_one_ = false;
  bool is_retired_ = false;
  core::Duration longest_idle_ = kLongestIdle;
  core::Instant next_start_;
  core::Duration retry_after_ = kFirstRetry;
};

}  // namespace tidepool::service
