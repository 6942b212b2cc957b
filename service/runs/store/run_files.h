#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/os/mutex.h"
#include "service/runs/model/run_folder.h"
#include "service/runs/store/database.h"

namespace tidepool::service {

class Spool;
class TaskThreads;

// Deletes all that is at the path, and never what a link leads to.
void remove_tree(const std::filesystem::path& path);

// A file within a run's folder, but never through a link. Throws SpoolError.
std::shared_ptr<Spool> open_within(const std::filesystem::path& folder, const std::string& name);

// The folder beside the store that has a folder for each run's files, and the lock that keeps other
// servers from both. Any thread. It must outlive the folders that it gives.
class RunFiles {
 public:
  explicit RunFiles(TaskThreads& disk) : disk_(disk) {}

  std::shared_ptr<RunFolder> folder(std::string name, bool may_exist);
  std::filesystem::path path_of(const std::string& name) const;
  void remove_soon(const std::string& name);

  // Files that the store does not count yet share `max_bytes` with its unfinished runs.
  void set_room(std::uint64_t max_bytes, std::uint64_t unfinished_bytes);

  bool has_place() const;

  // False while a folder is in use.
  bool move_beside(const std::filesystem::path& store);

  // Takes the lock, unless it has it. Throws StoreError.
  void claim();

  // Deletes the folders that are neither in use nor wanted, such as those that a kill left.
  void sweep(const std::function<bool(const std::string& name)>& is_wanted);

 private:
  class Folder;

  std::filesystem::path store_path() const;

  TaskThreads& disk_;

  os::Mutex claim_mutex_;  // Separate from mutex_, since it is held during disk access.
  std::optional<Database> lock_ TIDEPOOL_GUARDED_BY(claim_mutex_);

  mutable os::Mutex mutex_;
  std::filesystem::path store_ TIDEPOOL_GUARDED_BY(mutex_);
  std::multiset<std::string> in_use_ TIDEPOOL_GUARDED_BY(mutex_);
  std::uint64_t max_bytes_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
  std::uint64_t unfinished_bytes_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
  std::uint64_t reserved_bytes_ TIDEPOOL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tidepool::service
