#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "net/session/reply_encoding.h"
#include "net/session/return_path.h"

namespace tidepool::net {

// The way back to the client of a deferred request, in any protocol. Any thread may use any copy at
// any time, and no call blocks. Whatever follows the first finish() or fail() is dropped.
class Responder {
 public:
  Responder(std::shared_ptr<ReturnPath> path, std::uint64_t number, const ReplyEncoding& encoding)
      : path_(std::move(path)), number_(number), encoding_(&encoding) {}

  const ReplyEncoding& encoding() const { return *encoding_; }

  // A part of the reply. `next` is called once the part has gone to the client's socket. Until the
  // following part arrives, flow control counts `held_bytes` more, for what `next` holds or makes.
  void write(std::string wire, Continuation next, std::size_t held_bytes = 0) const {
    path_->send({Kind::part, number_, std::move(wire), std::move(next), held_bytes});
  }

  // The whole reply, or its last part.
  void finish(std::string wire) const { path_->send({Kind::last, number_, std::move(wire)}); }
  void finish(const Reply& reply) const { finish(encoding_->encode(reply)); }
  void finish(const HttpResponse& response) const { finish(encoding_->encode_content(response)); }

  // After a part, the only way to say so is to close the connection.
  void fail(const Error& error) const {
    path_->send({Kind::failure, number_, encoding_->encode(error)});
  }

  // It may have had its effect by now, so this is not an error that invites a retry.
  void fail_for_memory() const { fail({ErrorCode::failed, "the server is out of memory"}); }

  // Pools tell clients apart by this.
  std::uint64_t client() const { return path_->client(); }

  // Set when the connection has closed. Its callbacks run on an I/O thread, and must not block.
  std::stop_token gone() const { return path_->closed(); }

  // Whether flow control lets the request's work begin now. If not, postpone() calls `resume` when
  // it is worth another try.
  bool may_start() const noexcept { return path_->may_start(number_); }
  void postpone(Continuation resume) const {
    path_->send({Kind::postponed, number_, {}, std::move(resume)});
  }

 private:
  using Kind = ReturnPath::Message::Kind;

  std::shared_ptr<ReturnPath> path_;
  std::uint64_t number_;
  const ReplyEncoding* encoding_;
};

}  // namespace tidepool::net
