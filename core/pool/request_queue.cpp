#include "core/pool/request_queue.h"

#include <algorithm>

#include "core/pool/gate.h"
#include "core/pool/progress.h"

namespace tidepool::core {
namespace {

constexpr std::size_t kMostSpareLanes = 256;

}  // namespace

std::size_t RequestQueue::runnable() const {
  std::size_t total = 0;
  for (const Group& group : groups_) {
    total += group.gate ? std::min(group.size, group.gate->free_places()) : group.size;
  }
  return total;
}

RequestQueue::Awaited RequestQueue::oldest_awaited() const {
  Awaited oldest;
  for (const Group& group : groups_) {
    const bool open = !group.gate || group.gate->free_places() > 0;
    for (const Lane& lane : group.turns) {
      if (lane.lossless && group.gate) continue;
      oldest.any = std::min(oldest.any, lane.slices.front().queued_at);
      if (open) oldest.runnable = std::min(oldest.runnable, lane.slices.front().queued_at);
    }
  }
  return oldest;
}

void RequestQueue::push(Slice slice) {
  const auto lane = lane_for(*slice.packet);
  lane->slices.push_back(slice);
  resize(lane, lane->size + slice.count);
  oldest_ = std::min(oldest_, slice.queued_at);
}

void RequestQueue::pop(std::size_t most, std::vector<Slice>& taken, std::vector<Slice>& postponed) {
  while (taken.empty()) {
    Group* const group = next_group();
    if (!group) break;
    if (!group->gate) {
      pop_from(*group, most, taken, postponed);
    } else if (group->gate->try_enter()) {  // Another pool may have taken the place.
      const std::size_t row = group->turns.front().slices.front().packet->row_size();
      pop_from(*group, std::min(row, Progress::kMostRequests), taken, postponed);
      if (taken.empty()) group->gate->leave();
    }
  }
  forget_idle_gates();
}

// Of those that can start a request, the one where both gate and first client have waited longest.
RequestQueue::Group* RequestQueue::next_group() {
  const auto place_of = [](const Group& group) {
    return std::pair(std::max(group.waits_since, group.turns.front().waits_since),
                     group.waits_since);
  };
  Group* next = nullptr;
  for (Group& group : groups_) {
    if (group.size == 0 || (group.gate && group.gate->free_places() == 0)) continue;
    if (!next || place_of(group) < place_of(*next)) next = &group;
  }
  return next;
}

// Sends the lane's gate to the back, and its client too, at every gate.
void RequestQueue::end_turn(Lanes::iterator lane) {
  lane->group->waits_since = ++turn_clock_;
  for (auto [entry, end] = lanes_.equal_range(lane->client); entry != end; ++entry) {
    Lanes& turns = entry->second->group->turns;
    turns.splice(turns.end(), turns, entry->second);
    entry->second->waits_since = turn_clock_;
  }
}

void RequestQueue::pop_from(Group& group, std::size_t most, std::vector<Slice>& taken,
                            std::vector<Slice>& postponed) {
  for (std::size_t room = most; room > 0 && !group.turns.empty();) {
    const auto lane = group.turns.begin();
    // Replies that leave together cost one write, so a lane is split only if it must be.
    if (room < most && room < lane->size) return;
    end_turn(lane);
    for (std::size_t left = lane->size; left > 0 && room > 0;) {
      const Slice& front = lane->slices.front();
      const std::size_t startable = front.packet->startable();
      if (startable <= front.first) {
        left -= postponed.emplace_back(take_front(lane, front.count)).count;
        continue;
      }
      const Slice slice = take_front(lane, std::min(room, startable - front.first));
      taken.push_back(slice);
      left -= slice.count;
      room -= slice.count;
    }
  }
}

void RequestQueue::unpop(std::span<const Slice> slices) {
  for (auto slice = slices.rbegin(); slice != slices.rend(); ++slice) {
    const auto lane = lane_for(*slice->packet);
    Lanes& turns = lane->group->turns;
    turns.splice(turns.begin(), turns, lane);
    lane->waits_since = 0;
    lane->slices.push_front(*slice);
    resize(lane, lane->size + slice->count);
    oldest_ = std::min(oldest_, slice->queued_at);
  }
}

void RequestQueue::displace(std::size_t count, std::uint64_t newcomer,
                            std::vector<Slice>& removed) {
  if (ranking_.empty()) {
    for (const auto& [client, lane] : lanes_) {
      if (!lane->lossless) ranking_.emplace(waiting(client), client);
    }
  }
  while (count > 0) {
    const auto [most, longest] = *ranking_.rbegin();
    const std::size_t runner_up = ranking_.size() > 1 ? std::next(ranking_.rbegin())->first : 0;
    const std::size_t lead = std::clamp<std::size_t>(most - runner_up, 1, count);
    count -= removed.emplace_back(take_newest(waiting(newcomer) == most ? newcomer : longest, lead))
                 .count;
  }
  forget_idle_gates();
}

void RequestQueue::remove_one(Slice request, std::vector<Slice>& removed) {
  const auto holds_it = [&](const Slice& slice) {
    return slice.packet == request.packet && request.first - slice.first < slice.count;
  };
  for (auto [entry, end] = lanes_.equal_range(request.packet->client); entry != end; ++entry) {
    const auto lane = entry->second;
    if (lane->group->gate != request.packet->gate) continue;
    const auto slice = std::ranges::find_if(lane->slices, holds_it);
    if (slice == lane->slices.end()) continue;
    Slice rest = *slice;
    const Slice before = rest.take_front(request.first - rest.first);
    removed.push_back(rest.take_front(1));
    auto place = lane->slices.erase(slice);
    if (rest.count > 0) place = lane->slices.insert(place, rest);
    if (before.count > 0) lane->slices.insert(place, before);
    resize(lane, lane->size - 1);
    return forget_idle_gates();
  }
}

void RequestQueue::remove_client(std::uint64_t client, std::vector<Slice>& removed) {
  for (auto entry = lanes_.find(client); entry != lanes_.end(); entry = lanes_.find(client)) {
    removed.push_back(take_front(entry->second, size_));
  }
  forget_idle_gates();
}

void RequestQueue::remove_expired(Instant queued_by, std::vector<Slice>& removed) {
  if (oldest_ > queued_by) return;
  oldest_ = Instant::max();
  for (Group& group : groups_) {
    for (auto next = group.turns.begin(); next != group.turns.end();) {
      const auto lane = next++;
      if (lane->lossless) continue;
      // A lane is in order of time: a postponed request gets a new time when it is submitted again.
      std::size_t left = lane->size;
      while (left > 0 && lane->slices.front().queued_at <= queued_by) {
        left -= removed.emplace_back(take_front(lane, left)).count;
      }
      if (left > 0) oldest_ = std::min(oldest_, lane->slices.front().queued_at);
    }
  }
  forget_idle_gates();
}

void RequestQueue::remove_all(std::vector<Slice>& removed) {
  while (!lanes_.empty()) remove_client(lanes_.begin()->first, removed);
}

RequestQueue::Lanes::iterator RequestQueue::lane_for(const Packet& packet) {
  for (auto [entry, end] = lanes_.equal_range(packet.client); entry != end; ++entry) {
    if (entry->second->group->gate == packet.gate) return entry->second;
  }
  auto group = std::ranges::find(groups_, packet.gate, &Group::gate);
  if (group == groups_.end()) group = groups_.insert(group, {packet.gate});
  if (spare_lanes_.empty()) spare_lanes_.emplace_back();
  const auto lane = spare_lanes_.begin();
  if (lane->spare_entry) {
    lane->spare_entry.key() = packet.client;
    lanes_.insert(std::move(lane->spare_entry));
  } else {
    lanes_.emplace(packet.client, lane);
  }
  group->turns.splice(group->turns.end(), spare_lanes_, lane);
  lane->waits_since = ++turn_clock_;
  if (group->size == 0) group->waits_since = turn_clock_;
  lane->group = &*group;
  lane->client = packet.client;
  lane->lossless = packet.lossless;
  return lane;
}

std::size_t RequestQueue::waiting(std::uint64_t client) const {
  std::size_t total = 0;
  for (auto [entry, end] = lanes_.equal_range(client); entry != end; ++entry) {
    total += entry->second->size;
  }
  return total;
}

// Keeps every count in step with a lane's new size, and retires the lane if it is empty.
void RequestQueue::resize(Lanes::iterator lane, std::size_t size) {
  const bool ranked = !ranking_.empty() && !lane->lossless;
  if (ranked) ranking_.erase({waiting(lane->client), lane->client});
  const std::size_t change = size - std::exchange(lane->size, size);  // It wraps, and adds up.
  lane->group->size += change;
  size_ += change;
  if (!lane->lossless) refusable_ += change;
  if (ranked && waiting(lane->client) > 0) ranking_.emplace(waiting(lane->client), lane->client);
  if (size > 0) return;

  const auto [first, end] = lanes_.equal_range(lane->client);
  lane->spare_entry = lanes_.extract(
      std::find_if(first, end, [&](const auto& entry) { return entry.second == lane; }));
  spare_lanes_.splice(spare_lanes_.begin(), lane->group->turns, lane);
  if (spare_lanes_.size() > kMostSpareLanes) spare_lanes_.pop_back();
}

Slice RequestQueue::take_front(Lanes::iterator lane, std::size_t most) {
  Slice& front = lane->slices.front();
  const Slice taken = front.take_front(std::min(most, front.count));
  if (front.count == 0) lane->slices.pop_front();
  resize(lane, lane->size - taken.count);
  return taken;
}

Slice RequestQueue::take_newest(std::uint64_t client, std::size_t most) {
  const auto [first, end] = lanes_.equal_range(client);
  const auto lane = std::max_element(first, end, [](const auto& a, const auto& b) {
                      return a.second->slices.back().queued_at < b.second->slices.back().queued_at;
                    })->second;
  Slice& back = lane->slices.back();
  const Slice taken = back.take_back(std::min(most, back.count));
  if (back.count == 0) lane->slices.pop_back();
  resize(lane, lane->size - taken.count);
  return taken;
}

// A gate may be destroyed once no request refers to it.
void RequestQueue::forget_idle_gates() {
  groups_.remove_if([](const Group& group) { return group.gate && group.size == 0; });
}

}  // namespace tidepool::core
