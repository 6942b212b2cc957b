#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/log.h"
#include "service/runs/run_id.h"
#include "service/runs/store.h"

namespace tidepool::service {

// Opens the store when it is needed, commits changes in groups, and turns the store's faults into
// words. For one thread.
class StoreKeeper {
 public:
  using Fault = std::optional<std::string>;

  struct Write {
    // It may be called again after a failure, so it changes nothing but the store and its own
    // findings. It is not called if there is no store.
    std::function<void(Store&)> change;

    // Once the change is on disk, or has failed.
    std::function<void(const Fault&)> done;

    bool creates = false;  // Whether to make the file for it.
  };

  StoreKeeper(RunIds& ids, std::string mend) : ids_(ids), mend_(std::move(mend)) {}

  const std::filesystem::path& path() const { return path_; }
  void move_to(const std::filesystem::path& path);

  // Does nothing if there is no store.
  Fault read(const std::function<void(Store&)>& reader);

  void write(Write write) { pending_.push_back(std::move(write)); }
  bool has_writes() const { return !pending_.empty(); }

  // All pending writes, with one wait for the disk.
  void commit();

  bool is_open() const { return store_.has_value(); }

  // Grows each time that a store is opened.
  std::uint64_t openings() const { return openings_; }

  // Any thread. A fault is in here before anyone is told of it.
  StoreStats stats() const;

 private:
  // Enough to tell that a file has been replaced.
  using Stamp = std::pair<std::uintmax_t, std::filesystem::file_time_type>;

  Stamp stamp() const;
  bool open(bool create);
  std::optional<StoreError> try_to_commit(std::span<Write> writes);
  std::string note(const StoreError& error);
  void note_recovery();
  void set_totals(const StoreTotals& totals);
  std::string exchange_error(std::string error);

  RunIds& ids_;
  const std::string mend_;
  std::filesystem::path path_;
  std::optional<Store> store_;
  std::uint64_t openings_ = 0;
  std::vector<Write> pending_;
  bool is_wanted_ = false;  // The file could not be made or opened for a write that needed it.

  core::Instant failed_at_;
  std::optional<std::pair<Stamp, StoreError>> unusable_;
  log::Throttle faults_;

  mutable os::Mutex mutex_;
  StoreStats stats_ TIDEPOOL_GUARDED_BY(mutex_);
};

}  // namespace tidepool::service
