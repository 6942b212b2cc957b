#include "config/access.h"

#include <algorithm>

#include "config/keys.h"
#include "config/listeners.h"
#include "config/paths.h"
#include "config/pools.h"
#include "config/secret_file.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

constexpr std::string_view kDigestOfNothing =
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

void read_digest(const Value& value, const Context& /*in*/, net::Sha256& setting) {
  const auto digest = net::digest_from_hex(core::trim(value.text()));
  if (!digest) {
    value.fail(
        "this must be the 64 hex digits of the secret's SHA-256, and not the secret; "
        "\"tidepool key new\" prints both");
  }
  if (net::to_hex(*digest) == kDigestOfNothing)
    value.fail("this is the SHA-256 of an empty secret");
  setting = *digest;
}

}  // namespace

Type<std::string> secret(const char* what, const char* if_empty) {
  Type<std::string> type = text([=](const Value& value, const Context& /*in*/) {
    const std::string& secret = value.text();
    if (secret.empty()) value.fail(fmt::format("{} is empty; {}", what, if_empty));
    if (secret == kHidden)
      value.fail(fmt::format("this is the mask that check prints; write {}", what));
    if (has_controls(secret) || core::trim(secret) != secret) {
      value.fail(fmt::format(
          "{} must not start or end with a space, or hold control characters; double any backslash",
          what));
    }
    return secret;
  });
  type.schema.set("minLength", Node::number(1));
  return or_file(type);
}

std::string read_key_name(const Value& key, const Context& in) {
  std::string name = read_name(key, in);
  if (name == net::Key::kWebhook) key.fail("this name is kept for webhooks' runs; choose another");
  return name;
}

Type<net::Sha256> digest() {
  const auto show = [](const net::Sha256& digest) -> std::optional<Node> {
    if (digest == net::Sha256{}) return std::nullopt;
    return Node::string(net::to_hex(digest));
  };
  return {read_digest, show, text().schema};
}

std::string read_granted_job(const Value& value, const Context& /*in*/) {
  return core::to_lower(core::trim(value.text()));
}

void check_granted_jobs(const Value& config, const Context& /*in*/, const Settings& settings) {
  const auto auth = config.find("auth");
  const auto keys = auth ? auth->find("keys") : std::nullopt;
  if (!keys || settings.job_folder) return;
  std::vector<std::string_view> names{net::Key::kAll};
  for (const auto& entry : settings.jobs) names.emplace_back(entry.first);
  for (const Value& key : keys->members(LetterCase::ignored)) {
    const auto jobs = key.find("jobs");
    if (!jobs) continue;
    for (const Value& job : jobs->items()) job.one_of(names, "a job defined under \"jobs\"");
  }
}

std::vector<std::string> unknown_granted_jobs(const Settings& settings) {
  std::vector<std::string> warnings;
  for (const auto& [name, key] : settings.keys) {
    for (const std::string& job : key.jobs) {
      if (job == net::Key::kAll || settings.jobs.contains(job)) continue;
      warnings.push_back(fmt::format(
          "auth.keys.{}.jobs: there is no job {}; correct the name, or add its job file", name,
          shown(job)));
    }
  }
  return warnings;
}

std::string read_granted_verb(const Value& value, const Context& in) {
  return value.text() == net::Key::kAll ? value.text() : read_offered_verb(value, in);
}

void check_keys(const Value& object, const Context& /*in*/, std::map<std::string, net::Key>& keys) {
  std::map<net::Sha256, std::string> names;
  for (auto& [name, key] : keys) {
    key.name = name;
    const auto [first, is_new] = names.emplace(key.digest, name);
    if (is_new) continue;
    object.fail(
        fmt::format("{} and {} have the same secret; make a new one with \"tidepool key new\"",
                    shown(first->second), shown(name)));
  }
}

std::string read_header_name(const Value& value, const Context& /*in*/) {
  std::string name(core::trim(value.text()));
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789-_";
  if (name.empty() || core::to_lower(name).find_first_not_of(kAllowed) != std::string::npos) {
    value.fail(shown(name) + " is not a header's name, such as \"X-Hub-Signature-256\"");
  }
  return name;
}

}  // namespace tidepool::config
