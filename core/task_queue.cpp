#include "core/task_queue.h"

#include <algorithm>

namespace tidepool::core {
namespace {

constexpr std::size_t kMostSpareLanes = 256;

}  // namespace

std::size_t TaskQueue::Group::runnable() const {
  return limit == 0 ? size : std::min(size, limit - std::min(running, limit));
}

std::size_t TaskQueue::runnable() const {
  std::size_t total = 0;
  for (const auto& [id, group] : groups_) total += group.runnable();
  return total;
}

void TaskQueue::push(Task* task) {
  Lane& lane = lane_for(*task);
  lane.tasks.push_back(task);
  lane.group->limit = task->gate.limit;
  ++lane.group->size;
  ++size_;
  oldest_ = std::min(oldest_, task->enqueued);
  if (longest_ != &lane && (!longest_ || lane.tasks.size() > longest_->tasks.size())) {
    longest_ = &lane;
  }
}

std::size_t TaskQueue::pop(std::span<Task*> batch) {
  const auto can_run = [](const auto& entry) { return entry.second.runnable() > 0; };
  auto next = std::find_if(groups_.upper_bound(last_served_), groups_.end(), can_run);
  if (next == groups_.end()) next = std::ranges::find_if(groups_, can_run);
  if (next == groups_.end()) return 0;
  last_served_ = next->first;

  Group& group = next->second;
  if (group.limit > 0) {
    batch = batch.first(1);
    ++group.running;
  }
  std::size_t taken = 0;
  while (taken < batch.size() && !group.turns.empty()) {
    Lane& lane = group.turns.front();
    const std::size_t count = std::min(batch.size() - taken, lane.tasks.size());
    // Replies that leave together cost one write, so a lane is split only if it must be.
    if (taken > 0 && count < lane.tasks.size()) break;
    const auto end = lane.tasks.begin() + static_cast<std::ptrdiff_t>(count);
    std::copy(lane.tasks.begin(), end, batch.subspan(taken).begin());
    lane.tasks.erase(lane.tasks.begin(), end);
    taken += count;
    group.turns.splice(group.turns.end(), group.turns, group.turns.begin());
    account_for_removal(lane, count);
  }
  return taken;
}

void TaskQueue::release(const Gate& gate) {
  if (gate.id != 0) --groups_[gate.id].running;
}

void TaskQueue::unpop(Tasks tasks) {
  for (auto task = tasks.rbegin(); task != tasks.rend(); ++task) {
    Lane& lane = lane_for(**task);
    Group& group = *lane.group;
    lane.tasks.push_front(*task);
    group.turns.splice(group.turns.begin(), group.turns, group.by_client[lane.client]);
    ++group.size;
    ++size_;
    oldest_ = std::min(oldest_, (*task)->enqueued);
  }
}

Task* TaskQueue::evict_for(const Task& newcomer) {
  if (!longest_) return nullptr;
  const auto& lanes = groups_[newcomer.gate.id].by_client;
  const auto own = lanes.find(newcomer.client);
  const std::size_t waiting = own == lanes.end() ? 0 : own->second->tasks.size();
  if (longest_->tasks.size() <= waiting + 1) return nullptr;

  Task* evicted = longest_->tasks.back();
  longest_->tasks.pop_back();
  account_for_removal(*longest_, 1);
  return evicted;
}

void TaskQueue::remove_client(std::uint64_t client, std::vector<Task*>& removed) {
  for (auto& [id, group] : groups_) {
    const auto found = group.by_client.find(client);
    if (found != group.by_client.end()) remove_lane(*found->second, removed);
  }
}

void TaskQueue::remove_expired(Instant enqueued_by, std::vector<Task*>& removed) {
  if (oldest_ > enqueued_by) return;
  oldest_ = Instant::max();
  for (auto& [id, group] : groups_) {
    for (auto next = group.turns.begin(); next != group.turns.end();) {
      Lane& lane = *next++;
      if (lane.tasks.front()->patient) continue;
      std::size_t count = 0;
      for (; !lane.tasks.empty() && lane.tasks.front()->enqueued <= enqueued_by; ++count) {
        removed.push_back(lane.tasks.front());
        lane.tasks.pop_front();
      }
      if (!lane.tasks.empty()) oldest_ = std::min(oldest_, lane.tasks.front()->enqueued);
      account_for_removal(lane, count);
    }
  }
}

void TaskQueue::remove_all(std::vector<Task*>& removed) {
  for (auto& [id, group] : groups_) {
    while (!group.turns.empty()) remove_lane(group.turns.front(), removed);
  }
}

TaskQueue::Lane& TaskQueue::lane_for(const Task& task) {
  if (last_used_ && last_used_->client == task.client && last_used_->gate == task.gate.id) {
    return *last_used_;
  }
  Group& group = groups_[task.gate.id];
  const auto [entry, is_new] = group.by_client.try_emplace(task.client);
  if (is_new) {
    if (spare_lanes_.empty()) spare_lanes_.emplace_back();
    entry->second = spare_lanes_.begin();
    group.turns.splice(group.turns.end(), spare_lanes_, entry->second);
    entry->second->group = &group;
    entry->second->gate = task.gate.id;
    entry->second->client = task.client;
  }
  last_used_ = &*entry->second;
  return *last_used_;
}

// May retire the lane.
void TaskQueue::account_for_removal(Lane& lane, std::size_t count) {
  Group& group = *lane.group;
  group.size -= count;
  size_ -= count;
  if (!lane.tasks.empty()) return;

  if (last_used_ == &lane) last_used_ = nullptr;
  if (longest_ == &lane) longest_ = nullptr;
  const auto entry = group.by_client.find(lane.client);
  spare_lanes_.splice(spare_lanes_.begin(), group.turns, entry->second);
  group.by_client.erase(entry);
  if (spare_lanes_.size() > kMostSpareLanes) spare_lanes_.pop_back();
}

void TaskQueue::remove_lane(Lane& lane, std::vector<Task*>& removed) {
  const std::size_t count = lane.tasks.size();
  removed.insert(removed.end(), lane.tasks.begin(), lane.tasks.end());
  lane.tasks.clear();
  account_for_removal(lane, count);
}

}  // namespace tidepool::core
