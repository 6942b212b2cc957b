#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/time.h"
#include "net/error.h"
#include "net/principal.h"
#include "net/routing/server_settings.h"

namespace tidepool::net {

// A secret that was not accepted.
struct Rejection {
  Error error;
  core::Instant not_before;  // The client is not to hear of it, or be heard, until then.
};

// Looks at something that a client gave as proof, unless its address has been wrong too often.
// `what` names it for the client and the log, as in "token".
std::optional<Rejection> examine(const ServerSettings& settings, const Endpoint& client,
                                 core::Instant now, std::string_view what,
                                 const std::function<bool()>& is_right);

// What one client has proved about itself, and so what it may do under the settings in force.
class Access {
 public:
  explicit Access(const ListenerOptions& listener) : local_(listener.is_loopback()) {}

  // With no token or key set, any secret is accepted and proves nothing.
  std::optional<Rejection> sign_in(const ServerSettings& settings, std::string_view secret,
                                   const Endpoint& client, core::Instant now);
  void sign_out() { proof_ = Proof::none; }

  // At a reload. If its token is gone, the client loses its proof, and a token that is set later
  // does not give it back.
  void follow(const ServerSettings& settings);

  // Null unless it signed in with a key that is still there, and has not expired.
  const Key* key(const ServerSettings& settings) const;

  Principal principal(const ServerSettings& settings) const;

  // For the log, such as "key excel".
  std::string name(const ServerSettings& settings) const;

  // Logs that its key may not do this, and gives the error.
  Error forbid(const Key& key, const std::string& action) const;

  bool has_proof(const ServerSettings& settings) const {
    return proof_ == Proof::token || key(settings);
  }

  bool is_signed_in(const ServerSettings& settings) const {
    return has_proof(settings) || (proof_ == Proof::none && !settings.has_secrets());
  }

  bool may_run_jobs(const ServerSettings& settings) const {
    return has_proof(settings) || (local_ && is_signed_in(settings));
  }

 private:
  enum class Proof : std::uint8_t { none, token, key, revoked };

  const bool local_;
  Proof proof_ = Proof::none;
  Sha256 digest_{};  // Of the last secret that was right.
  Endpoint client_;  // Who gave it.
};

}  // namespace tidepool::net
