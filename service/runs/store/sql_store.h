#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "core/os/file_stamp.h"
#include "core/os/mutex.h"
#include "service/runs/store/database.h"
#include "service/runs/store/run_files.h"

namespace tidepool::service {

// The store as one SQLite file, which it opens when it is needed and leaves alone when it is
// damaged.
class SqlStore final : public Store {
 public:
  // `advice` ends the error for a store that this account may not write.
  SqlStore(RunFiles& files, std::string advice) : files_(files), advice_(std::move(advice)) {}
  ~SqlStore() override { close(); }

  bool move_to(const std::filesystem::path& path) override;
  std::uint64_t open(bool create) override;
  void write(const Use& use) override;
  void read(Reader reader, const Use& use) override;

 private:
  // A connection for a thread other than the writer's, which opens and closes it.
  struct ReadConnection {
    os::Mutex mutex;
    std::optional<Database> database TIDEPOOL_GUARDED_BY(mutex);
    std::filesystem::path path TIDEPOOL_GUARDED_BY(mutex);
    std::optional<StoreError> damage TIDEPOOL_GUARDED_BY(mutex);
  };

  void connect();
  void close();
  Database& connection();
  void read_from(Database& database, const Use& use);
  StoreError explained(const StoreError& error, const std::filesystem::path& path) const;
  [[noreturn]] void fail(const StoreError& error);

  RunFiles& files_;
  const std::string advice_;
  std::array<ReadConnection, 2> read_connections_;
  std::atomic<bool> is_damaged_{false};  // A reader has found damage, for the writer to act on.

  // The writer's own.
  std::filesystem::path path_;
  std::optional<Database> database_;
  std::uint64_t openings_ = 0;
  std::optional<StoreError> closed_by_;
  std::optional<os::FileStamp> unusable_;  // It is not opened again until it has changed.
  bool has_swept_ = false;
  bool log_has_secrets_ = false;
};

}  // namespace tidepool::service
