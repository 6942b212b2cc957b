#pragma once

#include <filesystem>

#include "service/runs/store/database.h"

// The store's file and its formats. All of it throws StoreError.
namespace tidepool::service {

// Holds the store against other servers until it is destroyed, or the process ends in any way.
// Another file is locked in the store's place, so that people can still read and back it up.
Database lock_store(std::filesystem::path file);

// Creates it and its folder, or brings it to the current format, if need be. If this throws, the
// file holds what it did.
Database open_store_to_write(const std::filesystem::path& file);

Database open_store_to_read(const std::filesystem::path& file);

}  // namespace tidepool::service
