#pragma once

#include <string>
#include <string_view>

#include "core/time.h"
#include "net/pipeline.h"
#include "net/request_parser.h"

namespace tidepool::net {

class Hub;
struct Origin;

// The work protocol for one client: turns its bytes into requests and answers in its pipeline.
// Belongs to the I/O thread.
class WorkSession {
 public:
  WorkSession(Hub& hub, const Origin& origin, Pipeline& pipeline);

  // Consumes input up to the end of one request.
  void take_request(std::string_view& input);
  void end_of_input();

  // Answers "busy" to the request that has partly arrived, and frees it.
  void refuse_unfinished_request();

  void release_buffers() { parser_.release_frame(); }
  std::size_t buffered() const { return parser_.buffered(); }

  // Why it takes no more requests, or null.
  const char* ended() const { return ended_; }

  // After a wrong token, nothing is answered or read until this time.
  core::Instant penalty_end() const { return penalty_end_; }

 private:
  void handle(const Frame& frame);
  void dispatch(std::string_view verb, std::string_view argument);
  void run(const Command& command, std::string_view argument);
  void sign_in(std::string_view token);
  bool is_signed_in() const;
  bool offers(std::string_view verb) const;
  std::string help() const;
  std::string who() const;
  void answer(std::string_view text);
  void refuse(std::string_view code, std::string_view why);

  Hub& hub_;
  const Origin& origin_;
  Pipeline& pipeline_;
  RequestParser parser_;
  const bool local_;
  bool gave_token_ = false;
  bool sent_as_data_ = false;  // Of the request in hand.
  int wrong_tokens_ = 0;
  core::Instant penalty_end_;
  const char* ended_ = nullptr;
};

}  // namespace tidepool::net
