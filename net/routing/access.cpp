#include "net/routing/access.h"

#include <algorithm>

#include "core/log.h"
#include "net/secret.h"

namespace tidepool::net {
namespace {

// A stop waits for a pause to end.
constexpr std::chrono::seconds kLongestPause{3};

const Key* find_key(const ServerSettings& settings, const Sha256& digest) {
  // How long this takes says something of a digest, which does not lead to its secret.
  const auto found = std::ranges::find(settings.keys, digest, &Key::digest);
  return found == settings.keys.end() ? nullptr : &*found;
}

}  // namespace

std::optional<Rejection> examine(const ServerSettings& settings, const Endpoint& client,
                                 core::Instant now, std::string_view what,
                                 const std::function<bool()>& is_right) {
  if (settings.guesses->is_barred(client.address, now)) {
    static log::Throttle bars;
    bars.warn("turned down {} unheard: its address has given too many wrong secrets",
              client.text());
    return Rejection{{"unauthorized", "too many wrong guesses from this address; try again soon"},
                     now + kLongestPause};
  }
  if (is_right()) return std::nullopt;
  static log::Throttle guesses;
  guesses.warn("{} gave a wrong {}", client.text(), what);
  const core::Instant paid = settings.guesses->count_wrong(client.address, now);
  return Rejection{{"unauthorized", fmt::format("wrong {}", what)},
                   std::min(paid, now + kLongestPause)};
}

std::optional<Rejection> Access::sign_in(const ServerSettings& settings, std::string_view secret,
                                         const Endpoint& client, core::Instant now) {
  if (!settings.has_secrets()) {
    if (proof_ == Proof::key) sign_out();
    return std::nullopt;
  }
  const Sha256 digest = sha256(secret);
  const bool is_token = settings.token && is_same(digest, sha256(*settings.token));
  const bool is_right = is_token || find_key(settings, digest);

  // Repeating what was right before is no guess, so others at its address cannot shut it out.
  if (!is_right || digest != digest_) {
    const char* const what = settings.keys.empty() ? "token" : "token or key";
    auto rejection = examine(settings, client, now, what, [is_right] { return is_right; });
    if (rejection) return rejection;
  }
  proof_ = is_token ? Proof::token : Proof::key;
  digest_ = digest;
  return std::nullopt;
}

const Key* Access::key(const ServerSettings& settings) const {
  return proof_ == Proof::key ? find_key(settings, digest_) : nullptr;
}

}  // namespace tidepool::net
