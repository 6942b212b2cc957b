#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "service/runs/model/run_status.h"

namespace tidepool::service {

// Makes ids that sort by age and cannot be guessed: 32 letters and digits, of which 11 are the time
// in microseconds and 21 are 105 random bits. For one thread at a time.
class RunIds {
 public:
  std::string next(WallTime now);

  // Later ids sort after this one, even if the clock has been set back since it was made.
  void follow(std::string_view id);

 private:
  std::uint64_t last_time_ = 0;

  // As much as the system gives in one call, which serves several ids.
  std::array<std::uint32_t, 64> random_{};
  std::size_t random_used_ = random_.size();
};

bool is_run_id(std::string_view text);

}  // namespace tidepool::service
