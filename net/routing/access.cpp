#include "net/routing/access.h"

#include <algorithm>

#include "core/log.h"
#include "net/routing/access_log.h"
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
    return Rejection{
        {ErrorCode::unauthorized, "too many wrong guesses from this address; try again soon"},
        now + kLongestPause};
  }
  if (is_right()) return std::nullopt;
  static log::Throttle guesses;
  guesses.warn("{} gave a wrong {}", client.text(), what);
  const core::Instant paid = settings.guesses->count_wrong(client.address, now);
  return Rejection{{ErrorCode::unauthorized, fmt::format("wrong {}", what)},
                   std::min(paid, now + kLongestPause)};
}

std::optional<Rejection> Access::sign_in(const ServerSettings& settings, std::string_view secret,
                                         const Endpoint& client, core::Instant now) {
  if (!settings.has_secrets()) {
    if (proof_ != Proof::token) sign_out();
    return std::nullopt;
  }
  const Sha256 digest = sha256(secret);
  const bool is_token = settings.token && is_same(digest, sha256(*settings.token));
  const Key* const key = is_token ? nullptr : find_key(settings, digest);
  const bool is_right = is_token || key;

  // Repeating what was right before is no guess, so others at its address cannot shut it out.
  if (!is_right || digest != digest_) {
    const char* const what = settings.keys.empty() ? "token" : "token or key";
    auto rejection = examine(settings, client, now, what, [is_right] { return is_right; });
    if (rejection) return rejection;
  }
  if (key && key->has_expired()) {
    AccessLog::shared().refused(AccessLog::caller_with(key->name), client.text(), "it has expired");
    return Rejection{{ErrorCode::unauthorized, "this key has expired"}, now};
  }
  if (key && digest != digest_) AccessLog::shared().used(*key, client);
  proof_ = is_token ? Proof::token : Proof::key;
  digest_ = digest;
  client_ = client;
  return std::nullopt;
}

void Access::follow(const ServerSettings& settings) {
  if (proof_ == Proof::token && !settings.token) {
    proof_ = settings.keys.empty() ? Proof::none : Proof::revoked;
  }
}

const Key* Access::key(const ServerSettings& settings) const {
  const Key* const found = proof_ == Proof::key ? find_key(settings, digest_) : nullptr;
  return found && !found->has_expired() ? found : nullptr;
}

Principal Access::principal(const ServerSettings& settings) const {
  if (const Key* const used = key(settings)) {
    return {Principal::Kind::key, used->name,
            used->sees_all_runs ? used->jobs : std::vector<std::string>()};
  }
  if (proof_ == Proof::token) return {Principal::Kind::token};
  return {is_signed_in(settings) ? Principal::Kind::anonymous : Principal::Kind::nobody};
}

std::string Access::name(const ServerSettings& settings) const {
  if (const Key* const used = key(settings)) return AccessLog::caller_with(used->name);
  if (proof_ == Proof::key)
    return AccessLog::caller_with(AccessLog::shared().last_name_of(digest_));
  return std::string(proof_ == Proof::none ? AccessLog::kNoKey : "the token");
}

Error Access::forbid(const Key& key, const std::string& action) const {
  AccessLog::shared().refused(AccessLog::caller_with(key.name), client_.text(),
                              "it may not " + action);
  return {ErrorCode::forbidden, "this key may not " + action};
}

}  // namespace tidepool::net
