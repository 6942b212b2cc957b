// Settings as text for people: the output of check, and the log's account of a reload.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "config/config.h"
#include "config/keys.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using Json = nlohmann::ordered_json;

constexpr auto kSecretWords =
    keys::words("token", "secret", "passw", "pwd", "credential", "apikey", "api_key", "private");

std::string dump(const Json& json, int indent = -1) {
  // The config's folder need not be named in UTF-8 on Linux.
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json as_json(const std::vector<net::Cidr>& blocks) {
  Json list = Json::array();
  for (const auto& block : blocks) list.push_back(block.text());
  return list;
}

Json as_json(const net::ListenerOptions& listener) {
  Json json = {{"protocol", std::string(net::name_of(listener.protocol))},
               {"address", listener.address},
               {"port", listener.port}};
  if (listener.allow) json["allow"] = as_json(*listener.allow);
  if (listener.verbs) json["verbs"] = *listener.verbs;
  if (listener.proxy_from) json["proxy_protocol"]["from"] = as_json(*listener.proxy_from);
  return json;
}

Json as_json(const PoolOptions& pool) {
  return {{"min_workers", pool.min_workers},
          {"max_workers", pool.max_workers},
          {"max_queue", pool.max_queue},
          {"max_wait_ms", pool.max_wait.count()},
          {"max_run_ms", pool.max_run.count()},
          {"priority", std::string(keys::kPriorities[static_cast<std::size_t>(pool.priority)])}};
}

Json as_json(const net::Limits& limits) {
  return {{"max_connections", limits.max_connections},
          {"max_request_bytes", limits.max_request_bytes},
          {"max_pipeline", limits.max_pipeline},
          {"max_buffered_bytes", limits.max_buffered_bytes},
          {"idle_timeout_ms", limits.idle_timeout.count()},
          {"keepalive_ms", limits.keepalive.count()},
          {"drain_ms", limits.drain.count()},
          {"stop_timeout_ms", limits.stop_timeout.count()}};
}

Json as_json(const LogSettings& log) {
  return {{"path", core::to_utf8(log.path)},
          {"level", std::string(keys::kLevels[static_cast<std::size_t>(log.level)])},
          {"max_bytes", log.max_bytes},
          {"max_files", log.max_files}};
}

Json as_json(const JobSettings& job) {
  return {{"command", job.command},
          {"pool", job.pool},
          {"timeout_ms", job.timeout.count()},
          {"max_output_bytes", job.max_output_bytes},
          {"max_concurrent", job.max_concurrent},
          {"cwd", core::to_utf8(job.cwd)},
          {"env", job.env}};
}

template <typename Item>
Json as_json(const std::map<std::string, Item>& named) {
  Json json = Json::object();
  for (const auto& [name, item] : named) json[name] = as_json(item);
  return json;
}

Json with_secrets(const Settings& settings) {
  Json json = Json::object();
  json["listeners"] = Json::array();
  for (const auto& listener : settings.listeners) json["listeners"].push_back(as_json(listener));
  json["pools"] = as_json(settings.pools);
  json["routes"] = settings.routes;
  json["limits"] = as_json(settings.limits);
  json["log"] = as_json(settings.log);
  json["auth"]["token"] = settings.token ? Json(*settings.token) : Json();
  json["jobs"] = as_json(settings.jobs);
  json["app"] = Json::parse(settings.app.json);
  return json;
}

// In the parts of a config that hold free text: whatever is named like a secret or holds the token.
void hide_secrets(Json& json, const std::optional<std::string>& token) {
  if (token && json.is_string() && json.get<std::string>().find(*token) != std::string::npos) {
    json = keys::kHidden;
  }
  if (!json.is_structured()) return;
  for (const auto& item : json.items()) {
    const std::string name = core::to_lower(item.key());
    const auto in_name = [&](std::string_view word) { return name.find(word) != name.npos; };
    if (!item.value().is_null() && std::ranges::any_of(kSecretWords, in_name)) {
      item.value() = keys::kHidden;
    }
    hide_secrets(item.value(), token);
  }
}

// Ordinary users can read the log but not the config, so free text stays out of it.
bool is_private(const std::string& path) {
  return path == "auth.token" || path == "app" ||
         (path.starts_with("jobs.") && (path.ends_with(".command") || path.ends_with(".env")));
}

void compare(const Json& before, const Json& after, const std::string& path,
             std::vector<std::string>& changes) {
  if (before == after) return;
  if (is_private(path)) {
    changes.push_back(path + (before.is_null()  ? ": set"
                              : after.is_null() ? ": removed"
                                                : ": changed"));
  } else if (path == "listeners") {
    const auto list_missing = [&](const Json& from, const Json& in, const char* phrase) {
      for (const Json& listener : from) {
        if (std::count(in.begin(), in.end(), listener) == 0)
          changes.push_back(phrase + dump(listener));
      }
    };
    list_missing(before, after, "listeners: removed ");
    list_missing(after, before, "listeners: added ");
  } else if (before.is_object()) {
    const std::string prefix = path.empty() ? path : path + '.';
    for (const auto& item : before.items()) {
      if (!after.contains(item.key())) changes.push_back(prefix + item.key() + ": removed");
    }
    for (const auto& item : after.items()) {
      if (before.contains(item.key())) {
        compare(before.at(item.key()), item.value(), prefix + item.key(), changes);
      } else {
        changes.push_back(prefix + item.key() + ": added" +
                          (path == "jobs" ? "" : " as " + dump(item.value())));
      }
    }
  } else {
    changes.push_back(path + ": " + dump(before) + " -> " + dump(after));
  }
}

}  // namespace

std::string to_json(const Settings& settings) {
  Json json = with_secrets(settings);
  hide_secrets(json["auth"], settings.token);
  hide_secrets(json["app"], settings.token);
  for (Json& job : json["jobs"]) {
    hide_secrets(job["command"], settings.token);
    hide_secrets(job["env"], settings.token);
  }
  return dump(json, 2);
}

std::vector<std::string> describe_changes(const Settings& before, const Settings& after) {
  std::vector<std::string> changes;
  compare(with_secrets(before), with_secrets(after), "", changes);
  return changes;
}

}  // namespace tidepool::config
