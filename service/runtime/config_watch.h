#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/os/file_stamp.h"
#include "core/time.h"

namespace tidepool::service {

// Notices when a file has been saved, whether rewritten, renamed over or linked elsewhere, and when
// one joins or leaves those that it watches. It polls, which works on every file system, and never
// holds a file open.
class ConfigWatch {
 public:
  static constexpr std::chrono::milliseconds kPeriod{250};

  enum class News {
    none,
    saved,  // It changed, and then stayed the same for a period.
    // Read it again though it seems unchanged: two saves within a second can share a file time, or
    // what kept the file from being applied may have passed.
    look_again,
  };

  using Files = std::vector<std::filesystem::path>;

  // Make it before the files are first read. While none is changing, it looks every `idle_period`.
  ConfigWatch(std::function<Files()> files, core::Duration idle_period, core::Instant now)
      : files_(std::move(files)), idle_period_(idle_period) {
    skip_to_present(now);
  }
  ConfigWatch(const std::filesystem::path& file, core::Instant now)
      : ConfigWatch([file] { return Files{file}; }, kPeriod, now) {}

  News poll(core::Instant now) {
    if (now < next_poll_) return News::none;
    const Stamps before = std::exchange(seen_, take_stamps());
    next_poll_ = now + (seen_ == before ? idle_period_ : kPeriod);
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
    seen_ = take_stamps();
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

  using Stamps = std::map<std::filesystem::path::string_type, std::optional<os::FileStamp>>;

  Stamps take_stamps() const {
    Stamps stamps;
    for (const std::filesystem::path& file : files_()) stamps[file.native()] = os::stamp_of(file);
    return stamps;
  }

  void start_afresh(core::Instant now) {
    reported_ = seen_;
    look_again_ = now + kCoarseTime;
    retry_wait_ = kFirstRetryWait;
  }

  std::function<Files()> files_;
  core::Duration idle_period_;
  Stamps seen_, reported_;
  core::Instant look_again_;
  core::Instant next_poll_;
  std::chrono::seconds retry_wait_ = kFirstRetryWait;
};

}  // namespace tidepool::service
