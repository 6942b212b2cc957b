#pragma once

#include <array>
#include <span>
#include <string_view>

// Every key and keyword of the config, by where it belongs.
namespace tidepool::config::keys {

using Words = std::span<const std::string_view>;

template <typename... Word>
constexpr auto words(Word... word) {
  return std::array<std::string_view, sizeof...(Word)>{word...};
}

inline constexpr auto kTop =
    words("listeners", "pools", "routes", "limits", "log", "auth", "jobs", "app", "$schema");
inline constexpr auto kListener =
    words("protocol", "address", "port", "allow", "verbs", "proxy_protocol");
inline constexpr auto kProxy = words("from");
inline constexpr auto kPool =
    words("min_workers", "max_workers", "max_queue", "max_wait_ms", "max_run_ms", "priority");
inline constexpr auto kLimits =
    words("max_connections", "max_request_bytes", "max_pipeline", "max_buffered_bytes",
          "idle_timeout_ms", "keepalive_ms", "drain_ms", "stop_timeout_ms");
inline constexpr auto kLog = words("path", "level", "max_bytes", "max_files");
inline constexpr auto kAuth = words("token");
inline constexpr auto kJob =
    words("command", "pool", "timeout_ms", "max_output_bytes", "max_concurrent", "cwd", "env");

struct Home {
  std::string_view place;
  Words keys;
};

// For telling someone where a misplaced key goes.
inline constexpr std::array<Home, 8> kHomes = {{{"the top level", kTop},
                                                {"an entry of \"listeners\"", kListener},
                                                {"a listener's \"proxy_protocol\"", kProxy},
                                                {"a pool, such as pools.default", kPool},
                                                {"\"limits\"", kLimits},
                                                {"\"log\"", kLog},
                                                {"\"auth\"", kAuth},
                                                {"an entry of \"jobs\"", kJob}}};

// In the order of their enumerations.
inline constexpr auto kLevels = words("debug", "info", "warn", "error", "off");
inline constexpr auto kPriorities = words("normal", "low");

// Printed in place of a secret.
inline constexpr const char* kHidden = "(hidden)";

}  // namespace tidepool::config::keys
