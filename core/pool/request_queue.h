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

// Waiting requests: in order within a client, and in turns between clients and between gates. Sizes
// count requests. Not thread-safe.
class RequestQueue {
 public:
  std::size_t size() const { return size_; }

  // Without the lossless ones.
  std::size_t refusable() const { return refusable_; }

  // How many could start now, as far as their gates go.
  std::size_t runnable() const;

  // When the oldest request was queued, or Instant::max(). It leaves out the lossless ones behind a
  // gate, which are stored runs that no caller waits for. It visits every lane.
  Instant oldest_awaited() const;

  void push(Slice slice);

  // Appends up to `most` requests from the front to `taken`, and any that it passed over as not
  // startable to `postponed`. A gated request comes alone, and has entered its gate.
  void pop(std::size_t most, std::vector<Slice>& taken, std::vector<Slice>& postponed);

  // Returns ungated requests from pop() to the front.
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

  // One client's requests behind one gate. Never empty while in a group.
  struct Lane {
    Group* group = nullptr;
    std::uint64_t client = 0;
    bool lossless = false;
    std::size_t size = 0;
    std::deque<Slice> slices;
  };
  using Lanes = std::list<Lane>;

  struct Group {
    Gate* gate = nullptr;
    Lanes turns;  // The front goes next.
    std::size_t size = 0;
  };

  Lanes::iterator lane_for(const Packet& packet);
  std::size_t waiting(std::uint64_t client) const;
  void resize(Lanes::iterator lane, std::size_t size);
  Slice take_front(Lanes::iterator lane, std::size_t most);
  Slice take_newest(std::uint64_t client, std::size_t most);
  void pop_from(Group& group, std::size_t most, std::vector<Slice>& taken,
                std::vector<Slice>& postponed);
  void forget_idle_gates();

  std::list<Group> groups_{1};  // The front goes next. The ungated one is always there.
  std::unordered_multimap<std::uint64_t, Lanes::iterator> lanes_;  // By client.
  Lanes spare_lanes_;
  std::size_t size_ = 0;
  std::size_t refusable_ = 0;
  Instant oldest_ = Instant::max();  // No request that can expire was queued before this.

  // Clients by their refusable requests. It costs time, so it is kept only from the first
  // displacement until none of those is left.
  std::set<std::pair<std::size_t, std::uint64_t>> ranking_;
};

}  // namespace tidepool::core
