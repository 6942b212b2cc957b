#include "net/session/return_path.h"

#include <utility>

namespace tidepool::net {

ReturnPath::ReturnPath(const Sender& sender) : sender_(&sender) { address_.client = sender.client; }

bool ReturnPath::may_start(std::uint64_t number) const noexcept {
  const os::Lock lock(mutex_);
  return sender_ && number < sender_->first_unstartable();
}

void ReturnPath::send(Message message) {
  const os::Lock lock(mutex_);
  if (!sender_) return;
  messages_.push_back(std::move(message));
  if (notice_is_pending_) return;
  core::Result notice{{&address_}};
  sender_->sink.deliver({&notice, 1});
  notice_is_pending_ = true;
}

std::vector<ReturnPath::Message> ReturnPath::collect() {
  const os::Lock lock(mutex_);
  notice_is_pending_ = false;
  return std::exchange(messages_, {});
}

// The callbacks of the token, and what the messages hold, may use this path, so it is not locked.
bool ReturnPath::close() {
  os::Lock lock(mutex_);
  sender_ = nullptr;
  const std::vector<Message> dropped = std::exchange(messages_, {});
  const bool was_pending = notice_is_pending_;
  lock.unlock();
  closed_.request_stop();
  return was_pending;
}

}  // namespace tidepool::net
