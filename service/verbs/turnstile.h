#pragma once

#include <list>
#include <stop_token>

#include "core/os/event.h"
#include "core/os/mutex.h"

namespace tidepool::service {

// A first-come, first-served lock whose waiters can be told to stop.
class Turnstile {
 public:
  class Turn {
   public:
    // Returns when it is first in line, or when a stop has been requested.
    Turn(Turnstile& turnstile, const std::stop_token& stop) : turnstile_(turnstile) {
      const std::stop_callback on_stop(stop, [this] { called_.set(); });
      os::Lock lock(turnstile_.mutex_);
      place_ = turnstile_.line_.insert(turnstile_.line_.end(), &called_);
      const bool first = place_ == turnstile_.line_.begin();
      lock.unlock();
      if (!first) called_.wait();
    }

    ~Turn() {
      const os::Lock lock(turnstile_.mutex_);
      const bool first = place_ == turnstile_.line_.begin();
      turnstile_.line_.erase(place_);
      if (first && !turnstile_.line_.empty()) turnstile_.line_.front()->set();
    }

   private:
    Turnstile& turnstile_;
    os::Event called_;
    std::list<os::Event*>::iterator place_;
  };

 private:
  os::Mutex mutex_;
  std::list<os::Event*> line_ TIDEPOOL_GUARDED_BY(mutex_);  // The front holds the lock.
};

}  // namespace tidepool::service
