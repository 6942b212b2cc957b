#pragma once

#include <string>
#include <string_view>

#include "core/time.h"
#include "net/work/reply_parser.h"
#include "service/client/stream.h"

namespace tidepool::service {

// The client's end of a work connection, for a caller with many requests in flight.
class WorkStream : public Stream {
 public:
  using Stream::Stream;

  // The greeting is a framed request that must be answered OK before the connection counts as open.
  void open(const Endpoints& endpoints, std::string greeting);

  bool is_open() const { return was_greeted_ && !is_closed(); }

 protected:
  virtual void opened() = 0;
  virtual void replied(net::ParsedReply& reply, core::Instant now) = 0;

  // After each read and each write: the time to queue more, which is then flushed.
  virtual void progressed() {}

 private:
  void connected() final;
  void received(std::string_view bytes) final;
  void written() final;
  void take_replies(std::string_view& input);
  void greeted(const net::ParsedReply& reply);

  std::string greeting_;
  bool was_greeted_ = false;
  std::string unfinished_;  // The start of a reply.
};

}  // namespace tidepool::service
