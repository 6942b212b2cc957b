#include "net/session/waiting_request.h"

#include <utility>

namespace tidepool::net {

void WaitingRequest::start() {
  os::Lock lock(mutex_);
  is_expected_ = true;
  lock.unlock();
  start_(shared_from_this());
}

bool WaitingRequest::abandon() {
  os::Lock lock(mutex_);
  const bool was_expected = std::exchange(is_expected_, false);
  lock.unlock();
  stop_.request_stop();
  return was_expected;
}

// The sink lasts for as long as a result is expected.
void WaitingRequest::send(core::Fate fate, std::string wire) {
  core::Result result{{this, 0, 1}, fate, std::move(wire)};
  const os::Lock lock(mutex_);
  if (std::exchange(is_expected_, false)) sink->deliver({&result, 1});
}

}  // namespace tidepool::net
