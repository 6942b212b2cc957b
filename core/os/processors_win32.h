#pragma once

#include <bit>
#include <cstdint>

namespace tidepool::os {

// Above 64, Windows puts processors in groups, and an affinity mask describes only one of them.
struct Processors {
  static constexpr unsigned kFirstBuildThatSpans = 20348;  // Server 2022, and Windows 11 after it.

  bool spans_groups() const {
    const bool is_unconfined = process_mask == group_mask && build >= kFirstBuildThatSpans;
    return groups > 1 && (process_mask == 0 || is_unconfined);
  }
  unsigned usable() const {
    return spans_groups() || process_mask == 0 ? in_all : std::popcount(process_mask);
  }

  unsigned in_all, groups;
  std::uint64_t process_mask, group_mask;  // Both empty once a thread is put in another group.
  unsigned build;
};

}  // namespace tidepool::os
