#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tidepool::service {

// The worst first.
enum class TroubleKind {
  stalled,
  refusing,
  cannot_start,
  store_failing,
  store_full,
  certificate_expired,
  not_serving,
  held_back,
  overdue,
  schedule_failing,
  job_failing,
  job_gone,
  requests_failing,
  long_waits,
  at_limit,
  schedule_skipping,
  turning_away,
  config_refused,
  job_file_refused,
  certificate_refused,
  certificate_expiring,
  key_expiring,
  losing_log_lines,
};

// What a trouble's subject is the name of.
struct TroublePlace {
  std::string_view name;
  std::string_view label;  // In the metrics.
};

struct TroubleText {
  std::string_view name;
  TroublePlace place;
  std::string_view predicate;
  bool is_critical = false;
  bool is_logged = false;  // The others are in the log already, or not worth a line.
};

inline constexpr TroublePlace kOfServer{"server"}, kOfPool{"pool", "pool"}, kOfJob{"job", "name"},
    kOfCertificate{"certificate", "file"}, kOfFile{"file", "file"}, kOfKey{"key", "name"};

inline constexpr std::array<TroubleText, 23> kTroubles = {{
    {"stalled", kOfPool, "is stalled", true, true},
    {"refusing", kOfPool, "is refusing requests", true, true},
    {"cannot_start", kOfJob, "cannot start", true},
    {"store_failing", kOfServer, "cannot store runs", true},
    {"store_full", kOfServer, "has no room for more runs", true, true},
    {"certificate_expired", kOfCertificate, "has expired", true},
    {"not_serving", kOfServer, "is out of service"},
    {"held_back", kOfJob, "is holding its queued runs back"},
    {"overdue", kOfJob, "may be hanging", false, true},
    {"schedule_failing", kOfJob, "failed its last scheduled run", false, true},
    {"job_failing", kOfJob, "is failing", false, true},
    {"job_gone", kOfJob, "is gone, and its queued runs failed"},
    {"requests_failing", kOfPool, "is failing its requests", false, true},
    {"long_waits", kOfPool, "keeps requests waiting"},
    {"at_limit", kOfJob, "keeps calls waiting for max_concurrent", false, true},
    {"schedule_skipping", kOfJob, "skipped a scheduled run"},
    {"turning_away", kOfServer, "is turning connections away"},
    {"config_refused", kOfServer, "has refused its saved config"},
    {"job_file_refused", kOfFile, "is not in force"},
    {"certificate_refused", kOfCertificate, "was saved but is not in force"},
    {"certificate_expiring", kOfCertificate, "expires soon"},
    {"key_expiring", kOfKey, "expires soon", false, true},
    {"losing_log_lines", kOfServer, "is losing log lines"},
}};

// Something that is or was wrong. None of its text comes from a script or a client.
struct Trouble {
  TroubleKind kind;
  std::string subject;  // Empty for the server.
  std::string detail;
  std::chrono::system_clock::time_point since, until;

  // A count of recent events dwindles as a trouble ends, so its last detail would say little.
  struct Worst {
    std::uint64_t size = 0;
    std::string detail;
  } worst;

  const TroubleText& text() const { return kTroubles[static_cast<std::size_t>(kind)]; }
  std::string_view severity() const { return text().is_critical ? "critical" : "warning"; }

  // Such as "pool reports".
  std::string where() const {
    return subject.empty() ? "the server" : std::string(text().place.name) + ' ' + subject;
  }
  std::string summary() const { return where() + ' ' + std::string(text().predicate); }
};

struct TroubleNews {
  std::vector<Trouble> current, begun, ended;
};

}  // namespace tidepool::service
