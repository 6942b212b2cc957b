#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/pool/packet.h"

namespace tidepool::core {

// Waiting requests: in order within a client and gate, and in turns between clients and between
// gates. A client has one turn however many gates it waits at, and so has a gate however many
// clients wait there. Sizes count requests. Not thread-safe.
class RequestQueue {
 public:
  // When the oldest requests were queued. Each is Instant::max() if there is none.
  struct Awaited {
    Instant any = Instant::max();
    Instant runnable = Instant::max();  // Its gate, if it has one, has a free place.
  };

  std::size_t size() const { return size_; }

  // Without the lossless ones.
  std::size_t refusable() const { return refusable_; }

  // How many could start now, as far as their gates go.
  std::size_t runnable() const;

  // Leaves out the lossless requests behind a gate, which are stored runs that no caller waits for.
  // It visits every lane.
  Awaited oldest_awaited() const;

  void push(Slice slice);

  // Appends up to `most` requests from the front to `taken`, and any that it passed over as not
  // startable to `postponed`. Gated ones come by Packet::row_size(), and have entered their gate.
  void pop(std::size_t most, std::vector<Slice>& taken, std::vector<Slice>& postponed);

  // Returns requests from pop() to the front. They do not leave their gate by this.
  void unpop(std::span<const Slice> slices);

  // Each appends what it removes. displace() takes the newest requests of whichever client has the
  // most waiting, which in a tie is the newcomer.
  void displace(std::size_t count, std::uint64_t newcomer, std::vector<Slice>& removed);
  void remove_one(Slice request, std::vector<Slice>& removed);
  void remove_client(std::uint64_t client, std::vector<Slice>& removed);
  void remove_expired(Instant queued_by, std::vector<Slice>& removed);
  void remove_all(std::vector<Slice>& removed);

 private:
  struct Group;
  struct Lane;
  using Lanes = std::list<Lane>;
  using LanesByClient = std::unordered_multimap<std::uint64_t, Lanes::iterator>;

  // One client's requests behind one gate. Never empty while in a group.
  struct Lane {
    Group* group = nullptr;
    std::uint64_t client = 0;
    bool lossless = false;
    std::size_t size = 0;
    std::uint64_t waits_since = 0;  // On turn_clock_: when it came, or its client last had a turn.
    std::deque<Slice> slices;
    LanesByClient::node_type spare_entry;  // A spare lane keeps it, to save an allocation.
  };

  // The lanes behind one gate.
  struct Group {
    Gate* gate = nullptr;
    Lanes turns;  // In order of waits_since.
    std::size_t size = 0;
    std::uint64_t waits_since = 0;  // When it came, or last had a turn.
  };

  Lanes::iterator lane_for(const Packet& packet);
  std::size_t waiting(std::uint64_t client) const;
  void resize(Lanes::iterator lane, std::size_t size);
  Slice take_front(Lanes::iterator lane, std::size_t most);
  Slice take_newest(std::uint64_t client, std::size_t most);
  Group* next_group();
  void end_turn(Lanes::iterator lane);
  void pop_from(Group& group, std::size_t most, std::vector<Slice>& taken,
                std::vector<Slice>& postponed);
  void forget_idle_gates();

  std::list<Group> groups_{1};  // The ungated one is first, and is always there.
  LanesByClient lanes_;
  std::uint64_t turn_clock_ = 0;  // Counts turns and new lanes, to put them in order.
  Lanes spare_lanes_;
  std::size_t size_ = 0;
  std::size_t refusable_ = 0;
  Instant oldest_ = Instant::max();  // No request that can expire was queued before this.

  // Clients by their refusable requests. It costs time, so it is kept only from the first
  // displacement until none of those is left.
  std::set<std::pair<std::size_t, std::uint64_t>> ranking_;
};

}  // namespace tidepool::core
