#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/thread_owner.h"
#include "net/session/connection.h"
#include "net/session/server_counters.h"

namespace tidepool::net {

// The connections of one I/O thread: it owns them, and gives each a turn when a result or its time
// comes. It knows no socket and no timer.
class ConnectionSet final : private Connection::Owner {
 public:
  struct Environment {
    std::function<core::Instant()> now = [] { return core::Clock::now(); };
    std::function<void()> ask_others_to_make_room = [] {};
  };

  // The pools' results go to the sink, and must come from there to deliver().
  ConnectionSet(core::ResultSink& sink, MemoryBudget& budget, ServerCounters& counters,
                Environment environment)
      : sink_(sink), budget_(budget), counters_(counters), environment_(std::move(environment)) {}

  const Conditions& conditions() const override { return conditions_; }

  // A closed connection counts until its requests have come back.
  bool is_empty() const { return entries_.empty(); }
  bool has_only_monitors() const { return entries_.size() == monitors_.size(); }

  // A client must have been counted as open already.
  void add(Arrival arrival);

  void configure(std::shared_ptr<const ServerSettings> settings, const ListenerTable& listeners);

  // From now on, each connection closes when it has all its replies.
  void begin_stop();

  // Closes every connection, and lets go of the settings.
  void abort_all();

  void deliver(std::span<core::Result> results);

  // When to call ring_alarms(). Any other call can bring it forward.
  core::Instant next_alarm() const;
  void ring_alarms();

  // Closes connections, if need be, to get under max_buffered_bytes.
  void evict();

  // Frees the connections that are over. Not to be called from within any of theirs.
  void sweep() { over_.clear(); }

 private:
  struct Entry {
    std::unique_ptr<Connection> connection;
    core::Instant alarm = core::Instant::max();
    bool in_service = true;
    bool wants_turn = false;
  };

  core::Instant now() const override { return environment_.now(); }
  RequestList& draft() override { return draft_; }
  void count_traffic(std::size_t received, std::size_t sent) override;
  void make_room() override;
  void turn_ended(Connection& connection, core::Instant next_turn) override;

  void want_turn(Entry& entry);
  void give_turns();
  void close_oldest(std::set<std::uint64_t>& group, std::size_t most);

  core::ResultSink& sink_;
  MemoryBudget& budget_;
  ServerCounters& counters_;
  const Environment environment_;
  core::ThreadOwner thread_;
  Conditions conditions_;
  RequestList draft_;

  std::unordered_map<std::uint64_t, Entry> entries_;
  std::set<std::pair<core::Instant, std::uint64_t>> alarms_;
  std::set<std::uint64_t> monitors_, lingering_;  // Oldest first.
  std::vector<Connection*> wanting_turns_;
  std::vector<std::unique_ptr<Connection>> over_;
  core::Instant last_eviction_;
  core::Instant next_eviction_ = core::Instant::max();
};

}  // namespace tidepool::net
