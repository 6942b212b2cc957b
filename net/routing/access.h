#pragma once

#include <string_view>

#include "net/routing/server_settings.h"

namespace tidepool::net {

// What one client has proved about itself, and so what it may do under the settings in force.
class Access {
 public:
  explicit Access(const ListenerOptions& listener) : local_(listener.is_loopback()) {}

  // False if the token is wrong. With none set, any is accepted and proves nothing.
  bool sign_in(const ServerSettings& settings, std::string_view token);

  bool is_signed_in(const ServerSettings& settings) const { return gave_token_ || !settings.token; }

  bool may_run_jobs(const ServerSettings& settings) const {
    return gave_token_ || (local_ && !settings.token);
  }

 private:
  const bool local_;
  bool gave_token_ = false;
};

}  // namespace tidepool::net
