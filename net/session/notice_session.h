#pragma once

#include <string>
#include <utility>

#include "net/session/session.h"

namespace tidepool::net {

// Says one thing unasked, and ends.
class NoticeSession final : public Session {
 public:
  explicit NoticeSession(std::string wire) : wire_(std::move(wire)) {}

  void start(Intake& intake, core::Instant /*now*/) override {
    intake.add_reply(wire_);
    state_.ended = "it has had its answer";
  }

  void take(std::string_view& /*input*/, const Origin& /*origin*/, Intake& /*intake*/,
            core::Instant /*now*/) override {}

 private:
  const std::string wire_;
};

}  // namespace tidepool::net
