#pragma once

#include <atomic>

namespace tidepool::os {

// While one of these lives, every timed wait in the process ends within about a millisecond of its
// time. Windows otherwise ticks at 15.6 ms, to save power. Linux needs nothing.
class FineTimers {
 public:
  FineTimers() {
    ++holders_;
    begin();
  }
  FineTimers(const FineTimers&) = delete;
  FineTimers& operator=(const FineTimers&) = delete;
  ~FineTimers() {
    end();
    --holders_;
  }

  static bool are_held() { return holders_ > 0; }

 private:
  static void begin();
  static void end();

  static inline std::atomic<int> holders_{0};
};

}  // namespace tidepool::os
