#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <unordered_map>
#include <vector>

#include "core/task.h"

namespace tidepool::core {

// Waiting tasks: in order within a client, and in turns between clients and between gates. Not
// thread-safe.
class TaskQueue {
 public:
  std::size_t size() const { return size_; }

  // How many could start now, as far as their gates go.
  std::size_t runnable() const;

  void push(Task* task);

  // Fills `batch` from the front and returns how many it took. A gated task comes alone, and holds
  // its place in the gate until release().
  std::size_t pop(std::span<Task*> batch);
  void release(const Gate& gate);

  // Returns ungated tasks from pop() to the front.
  void unpop(Tasks tasks);

  // Makes room for `newcomer` by removing the newest task of a client that has more waiting. Null
  // if there is none.
  Task* evict_for(const Task& newcomer);

  // Each appends what it removes.
  void remove_client(std::uint64_t client, std::vector<Task*>& removed);
  void remove_expired(Instant enqueued_by, std::vector<Task*>& removed);
  void remove_all(std::vector<Task*>& removed);

 private:
  struct Group;

  // One client's tasks behind one gate. Never empty while in a group.
  struct Lane {
    Group* group = nullptr;
    std::uint32_t gate = 0;
    std::uint64_t client = 0;
    std::deque<Task*> tasks;
  };
  using Lanes = std::list<Lane>;

  struct Group {
    Lanes turns;  // The front goes next.
    std::unordered_map<std::uint64_t, Lanes::iterator> by_client;
    std::size_t size = 0;
    std::size_t running = 0;
    std::size_t limit = 0;  // 0 for the ungated group.

    std::size_t runnable() const;
  };

  Lane& lane_for(const Task& task);
  void account_for_removal(Lane& lane, std::size_t count);
  void remove_lane(Lane& lane, std::vector<Task*>& removed);

  std::map<std::uint32_t, Group> groups_;  // By gate id.
  std::uint32_t last_served_ = 0;
  Lanes spare_lanes_;
  Lane* last_used_ = nullptr;  // Saves a look-up for each task of a pipeline.
  Lane* longest_ = nullptr;    // The longest as of its last push.
  std::size_t size_ = 0;
  Instant oldest_ = Instant::max();  // No task that can expire was enqueued before this.
};

}  // namespace tidepool::core
