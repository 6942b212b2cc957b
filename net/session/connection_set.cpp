#include "net/session/connection_set.h"

#include <algorithm>
#include <atomic>

#include "core/log.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;

// Neither kind counts toward max_connections. One more closes the oldest, so that idle clients
// cannot lock a health check out.
constexpr std::size_t kMostMonitors = 128;
constexpr std::size_t kMostLingering = 1024;

// Choosing whom to evict looks at every connection. It is repeated while the budget is exceeded,
// since clients stall by doing nothing.
constexpr core::Duration kLeastEvictionGap = 5ms;
constexpr core::Duration kMostEvictionGap = 100ms;

// Pools tell clients apart by these, whichever thread they are on.
std::atomic<std::uint64_t> last_id{0};

}  // namespace

void ConnectionSet::add(Arrival arrival) {
  thread_.check();
  const std::uint64_t id = ++last_id;
  Owner& owner = *this;
  Entry entry{std::make_unique<Connection>(owner, id, std::move(arrival), sink_, budget_)};
  Connection& connection = *entries_.emplace(id, std::move(entry)).first->second.connection;
  if (connection.role() == Role::monitor) {
    monitors_.insert(id);
    close_oldest(monitors_, kMostMonitors);
  }
  connection.start();
}

void ConnectionSet::configure(std::shared_ptr<const ServerSettings> settings,
                              const ListenerTable& listeners) {
  thread_.check();
  const bool keepalive_changed =
      settings->limits.keepalive != conditions_.settings->limits.keepalive;
  conditions_.settings = std::move(settings);
  for (auto& [id, entry] : entries_) {
    entry.connection->reconfigure(listeners, keepalive_changed);
    want_turn(entry);
  }
  give_turns();
  evict();
}

void ConnectionSet::begin_stop() {
  thread_.check();
  conditions_.stopping_since = now();
  for (auto& [id, entry] : entries_) want_turn(entry);
  give_turns();
}

void ConnectionSet::abort_all() {
  thread_.check();
  std::vector<Connection*> all;
  all.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) all.push_back(entry.connection.get());
  for (Connection* connection : all) connection->abort("the server stopped");
  conditions_.settings = std::make_shared<ServerSettings>();
}

void ConnectionSet::deliver(std::span<core::Result> results) {
  thread_.check();
  for (core::Result& result : results) {
    Entry& entry = entries_.at(result.slice.packet->client);
    entry.connection->take_result(result);
    want_turn(entry);
  }
  give_turns();
}

core::Instant ConnectionSet::next_alarm() const {
  return alarms_.empty() ? next_eviction_ : std::min(alarms_.begin()->first, next_eviction_);
}

void ConnectionSet::ring_alarms() {
  thread_.check();
  const core::Instant time = now();
  for (auto alarm = alarms_.begin(); alarm != alarms_.end() && alarm->first <= time;) {
    Entry& entry = entries_.at(alarm->second);
    entry.alarm = core::Instant::max();
    want_turn(entry);
    alarm = alarms_.erase(alarm);
  }
  give_turns();
  if (next_eviction_ <= time) evict();
}

void ConnectionSet::evict() {
  thread_.check();
  next_eviction_ = core::Instant::max();
  if (budget_.pressure() != flow::Pressure::over_all) return;
  last_eviction_ = now();

  std::vector<flow::Holder> holders;
  holders.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) holders.push_back(entry.connection->holding());
  const flow::Usage usage{budget_.limit(), budget_.bytes(), budget_.reply_bytes()};
  for (const auto& holder : flow::choose_evictions(std::move(holders), usage, last_eviction_)) {
    static log::Throttle evictions;
    Connection& connection = *entries_.at(holder.connection).connection;
    evictions.warn("max_buffered_bytes ({}) reached: closing {}, {} {} bytes",
                   conditions_.settings->limits.max_buffered_bytes, connection.peer(),
                   holder.is_stalled(last_eviction_) ? "which is stalled and holds"
                                                     : "whose replies have piled up to",
                   holder.bytes);
    connection.evict();
  }
  if (budget_.pressure() == flow::Pressure::over_all) {
    next_eviction_ = last_eviction_ + kMostEvictionGap;
  }
}

void ConnectionSet::make_room() {
  if (now() < last_eviction_ + kLeastEvictionGap) {
    next_eviction_ = std::min(next_eviction_, last_eviction_ + kLeastEvictionGap);
    return;
  }
  evict();
  environment_.ask_others_to_make_room();
}

void ConnectionSet::count_traffic(std::size_t received, std::size_t sent) {
  if (received > 0) counters_.received(received);
  if (sent > 0) counters_.sent(sent);
}

void ConnectionSet::turn_ended(Connection& connection, core::Instant next_turn) {
  thread_.check();
  const std::uint64_t id = connection.id();
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;

  // An alarm that is too early is left alone, which keeps alarms out of the path of each request.
  if (next_turn < entry.alarm) {
    alarms_.emplace(next_turn, id);
    alarms_.erase({std::exchange(entry.alarm, next_turn), id});
  }
  const flow::Phase phase = connection.counts().phase;
  if (phase < flow::Phase::lingering) return;
  if (std::exchange(entry.in_service, false) && connection.role() == Role::client) {
    counters_.close_connection();
  }
  if (phase == flow::Phase::lingering) {
    if (connection.role() != Role::monitor) lingering_.insert(id);
    if (!conditions_.stopping_since) close_oldest(lingering_, kMostLingering);
    return;
  }
  alarms_.erase({std::exchange(entry.alarm, core::Instant::max()), id});
  monitors_.erase(id);
  lingering_.erase(id);
  if (!connection.is_over()) return;
  over_.push_back(std::move(entry.connection));
  entries_.erase(found);
}

void ConnectionSet::want_turn(Entry& entry) {
  if (!std::exchange(entry.wants_turn, true)) wanting_turns_.push_back(entry.connection.get());
}

// One connection's turn can end another, which then lasts until the sweep.
void ConnectionSet::give_turns() {
  for (Connection* connection : wanting_turns_) entries_.at(connection->id()).wants_turn = false;
  for (Connection* connection : wanting_turns_) connection->take_turn();
  wanting_turns_.clear();
}

void ConnectionSet::close_oldest(std::set<std::uint64_t>& group, std::size_t most) {
  if (group.size() > most) entries_.at(*group.begin()).connection->abort("too many like it");
}

}  // namespace tidepool::net
