#pragma once

#include <utility>

#include "net/session/session.h"

namespace tidepool::net {

// RFC 862: what each read brings is one request, and its own reply.
class EchoSession final : public Session {
 public:
  EchoSession() { state_.allowance = 128 << 10; }

  void take(std::string_view& input, const Origin& /*origin*/, Intake& intake,
            core::Instant /*now*/) override {
    intake.add_request({&intake.settings().echo, std::exchange(input, {})}, nullptr);
  }
};

}  // namespace tidepool::net
