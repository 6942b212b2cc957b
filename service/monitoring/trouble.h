#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace tidepool::service {

// The worst first.
enum class TroubleKind {
  stalled,
  refusing,
  cannot_start,
  store_failing,
  certificate_expired,
  not_serving,
  overdue,
  job_failing,
  requests_failing,
  long_waits,
  turning_away,
  config_refused,
  certificate_refused,
  certificate_expiring,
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
    kOfCertificate{"certificate", "file"};

inline constexpr std::array<TroubleText, 15> kTroubles = {{
    {"stalled", kOfPool, "is stalled", true, true},
    {"refusing", kOfPool, "is refusing requests", true, true},
    {"cannot_start", kOfJob, "cannot start", true},
    {"store_failing", kOfServer, "cannot store runs", true},
    {"certificate_expired", kOfCertificate, "has expired", true},
    {"not_serving", kOfServer, "is out of service"},
    {"overdue", kOfJob, "may be hanging", false, true},
    {"job_failing", kOfJob, "is failing"},
    {"requests_failing", kOfPool, "is failing its requests", false, true},
    {"long_waits", kOfPool, "keeps requests waiting"},
    {"turning_away", kOfServer, "is turning connections away"},
    {"config_refused", kOfServer, "has refused its saved config"},
    {"certificate_refused", kOfCertificate, "was saved but is not in force"},
    {"certificate_expiring", kOfCertificate, "expires soon"},
    {"losing_log_lines", kOfServer, "is losing log lines"},
}};

// Something that is or was wrong. None of its text comes from a script or a client.
struct Trouble {
  TroubleKind kind;
  std::string subject;  // Empty for the server.
  std::string detail;
  std::chrono::system_clock::time_point since, until;

  const TroubleText& text() const { return kTroubles[static_cast<std::size_t>(kind)]; }
  std::string_view severity() const { return text().is_critical ? "critical" : "warning"; }

  // Such as "pool reports".
  std::string where() const {
    return subject.empty() ? "the server" : std::string(text().place.name) + ' ' + subject;
  }
  std::string summary() const { return where() + ' ' + std::string(text().predicate); }
};

}  // namespace tidepool::service
