#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "core/time.h"
#include "net/cidr.h"

namespace tidepool::net {

// The lines of `log_requests` for one connection. It reads each outcome from the reply itself, so
// no way of answering can go unlogged. Belongs to an I/O thread.
class RequestLog {
 public:
  static constexpr std::string_view kUnread = "a request that was not read";

  // `what` is a verb or a route, and `caller` is as Access::name() gives it.
  static std::string describe(std::string_view what, const Endpoint& client,
                              std::string_view caller);

  void add(std::uint64_t number, std::string description, core::Instant began);

  // The bytes are about to be written. Any part but a reply's first is ignored.
  void reply_begins(std::uint64_t number, std::string_view wire);

  void connection_closed();

 private:
  struct Entry {
    std::uint64_t number;
    std::string description;
    core::Instant began;
  };

  void write_first(std::string_view outcome);

  std::deque<Entry> entries_;
};

}  // namespace tidepool::net
