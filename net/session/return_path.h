#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "core/os/mutex.h"
#include "core/pool/packet.h"
#include "net/routing/deferred.h"
#include "net/session/sender.h"

namespace tidepool::net {

// Carries messages from any thread to one connection, which it may outlive. The first message that
// waits puts a notice in the inbox of the connection's thread, and the connection then collects
// them all.
class ReturnPath {
 public:
  struct Message {
    enum class Kind { part, last, failure, postponed, resume_input };

    Kind kind;
    std::uint64_t number = 0;  // Of the request.
    std::string wire{};
    Continuation next{};
    std::size_t held_bytes = 0;
  };

  // The sender must last until close().
  explicit ReturnPath(const Sender& sender);

  // Any thread.
  std::uint64_t client() const { return address_.client; }
  std::stop_token closed() const { return closed_.get_token(); }
  bool may_start(std::uint64_t number) const noexcept;
  void send(Message message);

  // The rest is for the connection's thread.
  bool has_sent(const core::Result& result) const { return result.slice.packet == &address_; }
  std::vector<Message> collect();

  // Drops every message from now on. True if a notice is still on its way.
  bool close();

 private:
  // An inbox finds a result's connection by its packet.
  struct Address final : core::Packet {
    void run(std::size_t, std::size_t, const std::stop_token&, core::Progress&) noexcept override {}
  };

  Address address_;
  std::stop_source closed_;

  mutable os::Mutex mutex_;
  const Sender* sender_ TIDEPOOL_GUARDED_BY(mutex_);  // Null once closed.
  std::vector<Message> messages_ TIDEPOOL_GUARDED_BY(mutex_);
  bool notice_is_pending_ TIDEPOOL_GUARDED_BY(mutex_) = false;
};

}  // namespace tidepool::net
