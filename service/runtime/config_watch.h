#pragma once

#include <cstdint>
#include <filesystem>
#include <utility>

#include "core/time.h"

namespace tidepool::service {

// Notices when a file has been saved, whether rewritten or renamed over. It polls, which works on
// every file system, and never holds the file open.
class ConfigWatch {
 public:
  static constexpr std::chrono::milliseconds kPeriod{250};

  enum class News {
    none,
    saved,       // It changed, and then stayed the same for a period.
    look_again,  // File times can be a second coarse, so a save may have hidden behind the last.
  };

  // Make it before the file is first read.
  ConfigWatch(std::filesystem::path file, core::Instant now)
      : file_(std::move(file)), seen_(stamp()), reported_(seen_), look_again_(now + kCoarseTime) {}

  News poll(core::Instant now) {
    if (now < next_poll_) return News::none;
    next_poll_ = now + kPeriod;
    const Stamp before = std::exchange(seen_, stamp());
    if (seen_ != before) return News::none;
    if (seen_ != reported_) {
      reported_ = seen_;
      look_again_ = now + kCoarseTime;
      return News::saved;
    }
    if (now < look_again_) return News::none;
    look_again_ = core::Instant::max();
    return News::look_again;
  }

  // The file is about to be read for another reason.
  void skip_to_present(core::Instant now) {
    reported_ = seen_ = stamp();
    look_again_ = now + kCoarseTime;
  }

 private:
  static constexpr std::chrono::seconds kCoarseTime{1};

  using Stamp = std::pair<std::filesystem::file_time_type, std::uintmax_t>;

  Stamp stamp() const {
    std::error_code missing;
    return {std::filesystem::last_write_time(file_, missing),
            std::filesystem::file_size(file_, missing)};
  }

  std::filesystem::path file_;
  Stamp seen_, reported_;
  core::Instant look_again_;
  core::Instant next_poll_;
};

}  // namespace tidepool::service
