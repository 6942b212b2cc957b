#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "net/error.h"

namespace tidepool::service {

// A run's bytes could not be put on the disk, or read from it.
struct SpoolError : std::runtime_error {
  SpoolError(net::ErrorCode what_code, const std::string& why)
      : std::runtime_error(why), code(what_code) {}

  net::ErrorCode code;  // `busy` for runs.max_bytes, and otherwise `unavailable`.
};

// A private folder for one run's files, which is made only when it is needed. When its last owner
// lets go, what is not to be kept is deleted. Any thread.
class RunFolder {
 public:
  // What it holds.
  static constexpr const char* kInput = "input";
  static constexpr const char* kUploads = "in";
  static constexpr const char* kResults = "out";
  static std::string output_of(std::size_t attempt) { return "output-" + std::to_string(attempt); }

  enum class Keep { nothing, results, everything };

  virtual ~RunFolder() = default;

  // Does not touch the disk.
  virtual std::filesystem::path path() = 0;

  // These three throw SpoolError. Bytes that are reserved count toward runs.max_bytes until keep().
  virtual std::filesystem::path make() = 0;
  virtual void reserve(std::uint64_t bytes) = 0;

  // Returns once this file of it would survive a power cut.
  virtual void sync(const std::string& file) = 0;

  // From now on the store counts this much of it, and deletes it with the run.
  virtual void keep(Keep what) = 0;
};

}  // namespace tidepool::service
