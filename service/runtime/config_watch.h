#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>

#include "core/os/file_stamp.h"
#include "core/time.h"

namespace tidepool::service {

// Notices when a file has been saved, whether rewritten, renamed over or linked elsewhere. It
// polls, which works on every file system, and never holds the file open.
class ConfigWatch {
 public:
  static constexpr std::chrono::milliseconds kPeriod{250};

  enum class News {
    none,
    saved,  // It changed, and then stayed the same for a period.
    // File times can be a second coarse, so a save may have hidden behind the last. Or what kept
    // the file from being applied may have passed.
    look_again,
  };

  // Make it before the file is first read.
  ConfigWatch(std::filesystem::path file, core::Instant now) : file_(std::move(file)) {
    skip_to_present(now);
  }

  News poll(core::Instant now) {
    if (now < next_poll_) return News::none;
    next_poll_ = now + kPeriod;
    const Stamp before = std::exchange(seen_, os::stamp_of(file_));
    if (seen_ != before) return News::none;
    if (seen_ != reported_) {
      start_afresh(now);
      return News::saved;
    }
    if (now < look_again_) return News::none;
    look_again_ = core::Instant::max();
    return News::look_again;
  }

  // The file is about to be read for another reason.
  void skip_to_present(core::Instant now) {
    seen_ = os::stamp_of(file_);
    start_afresh(now);
  }

  // The file could not be applied. It is looked at again, less and less often.
  void retry_later(core::Instant now) {
    if (look_again_ != core::Instant::max()) return;
    look_again_ = now + retry_wait_;
    retry_wait_ = std::min(2 * retry_wait_, kLongestRetryWait);
  }

 private:
  static constexpr std::chrono::seconds kCoarseTime{1}, kFirstRetryWait{2}, kLongestRetryWait{30};

  using Stamp = std::optional<os::FileStamp>;

  void start_afresh(core::Instant now) {
    reported_ = seen_;
    look_again_ = now + kCoarseTime;
    retry_wait_ = kFirstRetryWait;
  }

  std::filesystem::path file_;
  Stamp seen_, reported_;
  core::Instant look_again_;
  core::Instant next_poll_;
  std::chrono::seconds retry_wait_ = kFirstRetryWait;
};

}  // namespace tidepool::service
