#pragma once

#include <filesystem>

#include "service/runs/database.h"

namespace tidepool::service {

// The store's file, open in the current format, and held against other servers.
class StoreFile {
 public:
  static constexpr int kFormat = 1;

  // Creates it, and its folder, if need be. Throws StoreError, and has then not changed the file.
  explicit StoreFile(const std::filesystem::path& file);

  Database& database() { return database_; }

  // A write that changes nothing, to learn whether writing works.
  void touch();

 private:
  // Another file is locked in the store's place, so that people can still read and back it up.
  Database lock_;
  Database database_;
};

}  // namespace tidepool::service
