#include "service/runs/store/run_files.h"

#include <atomic>
#include <utility>
#include <vector>

#include "core/log.h"
#include "core/os/file.h"
#include "service/runs/model/run_id.h"
#include "service/runs/model/spool.h"
#include "service/runs/model/task_threads.h"
#include "service/runs/store/store_file.h"

namespace tidepool::service {
namespace {

std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

}  // namespace

void remove_tree(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!os::is_link(path) && fs::is_directory(path, ignored)) {
    fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, ignored);
    for (const fs::path& entry : entries_of(path)) remove_tree(entry);
  }
  if (os::remove_entry(path)) return;
  static log::Throttle failures;
  failures.warn("cannot delete {}; the next start tries again", core::to_utf8(path));
}

std::shared_ptr<Spool> open_within(const std::filesystem::path& folder, const std::string& name) {
  const std::filesystem::path file = folder / core::path_from_utf8(name);
  for (auto level = file; level != folder.parent_path(); level = level.parent_path()) {
    if (os::is_link(level)) throw SpoolError(net::ErrorCode::unavailable, "that file is a link");
  }
  return Spool::open(file);
}

class RunFiles::Folder final : public RunFolder {
 public:
  Folder(RunFiles& files, std::string name, bool may_exist)
      : files_(files), name_(std::move(name)) {
    if (may_exist) use();
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  ~Folder() override {
    if (!is_used_) return;
    const std::filesystem::path folder = path();
    release();
    {
      const os::Lock lock(files_.mutex_);
      files_.in_use_.erase(files_.in_use_.find(name_));
    }
    if (keep_ == Keep::everything) return;
    try {
      files_.disk_.post([folder, keep = keep_.load()] {
        if (keep == Keep::nothing) return remove_tree(folder);
        for (const char* part : {kInput, kUploads}) remove_tree(folder / part);
      });
    } catch (const std::exception&) {
      // There is no memory to post the task. The next start deletes the folder.
    }
  }

  std::filesystem::path path() override {
    use();
    return files_.path_of(name_);
  }

  std::filesystem::path make() override {
    namespace fs = std::filesystem;
    fs::path folder = path();
    try {
      files_.claim();
      for (const fs::path& level : {folder.parent_path(), folder}) {
        if (fs::create_directory(level)) fs::permissions(level, fs::perms::owner_all);
      }
    } catch (const std::exception& error) {
      throw SpoolError(net::ErrorCode::unavailable,
                       fmt::format("cannot make a folder for the run's files beside {}: {}",
                                   core::to_utf8(files_.store_path()), error.what()));
    }
    return folder;
  }

  void reserve(std::uint64_t bytes) override {
    use();
    const os::Lock lock(files_.mutex_);
    if (files_.unfinished_bytes_ + files_.reserved_bytes_ + bytes > files_.max_bytes_) {
      throw SpoolError(net::ErrorCode::busy,
                       fmt::format("unfinished runs would take more than runs.max_bytes ({})",
                                   files_.max_bytes_));
    }
    files_.reserved_bytes_ += bytes;
    reserved_ += bytes;
  }

  void sync(const std::string& file) override {
    std::filesystem::path level = path() / core::path_from_utf8(file);
    try {
      os::File(level, os::File::Mode::sync).sync();
      while (level != files_.store_path().parent_path())
        os::sync_folder(level = level.parent_path());
    } catch (const std::system_error& error) {
      throw SpoolError(net::ErrorCode::unavailable,
                       "cannot write a run's file: " + error.code().message());
    }
  }

  void keep(Keep what) override {
    keep_ = what;
    if (what != Keep::nothing && is_used_) release();
  }

 private:
  void use() {
    const os::Lock lock(files_.mutex_);
    if (!is_used_.exchange(true)) files_.in_use_.insert(name_);
  }

  void release() {
    const os::Lock lock(files_.mutex_);
    files_.reserved_bytes_ -= std::exchange(reserved_, 0);
  }

  RunFiles& files_;
  const std::string name_;
  std::atomic<bool> is_used_{false};  // Most runs never need their folder, and take no lock for it.
  std::atomic<Keep> keep_{Keep::nothing};
  std::uint64_t reserved_ = 0;  // Under the mutex of the files.
};

std::shared_ptr<RunFolder> RunFiles::folder(std::string name, bool may_exist) {
  return std::make_shared<Folder>(*this, std::move(name), may_exist);
}

std::filesystem::path RunFiles::store_path() const {
  const os::Lock lock(mutex_);
  return store_;
}

std::filesystem::path RunFiles::path_of(const std::string& name) const {
  return (store_path() += "-files") / name;
}

void RunFiles::remove_soon(const std::string& name) {
  disk_.post([folder = path_of(name)] { remove_tree(folder); });
}

void RunFiles::set_room(std::uint64_t max_bytes, std::uint64_t unfinished_bytes) {
  const os::Lock lock(mutex_);
  max_bytes_ = max_bytes;
  unfinished_bytes_ = unfinished_bytes;
}

bool RunFiles::has_place() const { return !store_path().empty(); }

bool RunFiles::move_beside(const std::filesystem::path& store) {
  const os::Lock claim_lock(claim_mutex_);
  os::Lock lock(mutex_);
  if (store == store_) return true;
  if (!in_use_.empty()) return false;
  store_ = store;
  lock.unlock();
  lock_.reset();
  return true;
}

void RunFiles::claim() {
  const os::Lock lock(claim_mutex_);
  if (lock_ && lock_->has_moved()) lock_.reset();
  if (!lock_) lock_.emplace(lock_store(store_path()));
}

void RunFiles::sweep(const std::function<bool(const std::string& name)>& is_wanted) {
  const std::vector<std::filesystem::path> folders = entries_of(path_of(""));
  if (!folders.empty()) claim();
  for (const std::filesystem::path& folder : folders) {
    const std::string name = core::to_utf8(folder.filename());
    os::Lock lock(mutex_);
    if (!is_run_id(name) || in_use_.contains(name)) continue;
    lock.unlock();
    if (!is_wanted(name)) remove_soon(name);
  }
}

}  // namespace tidepool::service
