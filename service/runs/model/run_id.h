#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace tidepool::service {

// Makes ids that sort by age and cannot be guessed: 32 letters and digits, of which 11 are the time
// in microseconds and 21 are 105 random bits. Any thread.
class RunIds {
 public:
  std::string next();

  // Later ids sort after this one, even if the clock has been set back since it was made.
  void follow(std::string_view id);

 private:
  std::uint64_t advance_to(std::uint64_t time);

  std::atomic<std::uint64_t> last_time_{0};
};

bool is_run_id(std::string_view text);

}  // namespace tidepool::service
