#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/stats/outcome.h"

namespace tidepool::core {
enum class Fate : std::uint8_t;
}

namespace tidepool::net {

// Every way in which a request can fail, in any protocol.
enum class ErrorCode : std::uint8_t {
  bad_request,
  not_found,
  conflict,  // An Idempotency-Key that came before with another request.
  unauthorized,
  forbidden,
  unknown_command,
  too_long,
  failed,
  busy,
  timeout,
  unavailable,
  interrupted,

  // Only over HTTP.
  wrong_method,
  too_slow,
  unsupported_body,
  head_too_long,
};

struct ErrorMeaning {
  std::string_view word;  // On the wire.
  int http_status;
  core::Outcome counted_as;
};

constexpr ErrorMeaning meaning_of(ErrorCode code) {
  using core::Outcome;
  constexpr std::array<ErrorMeaning, 16> kTable{{
      {"bad_request", 400, Outcome::failed},
      {"bad_request", 404, Outcome::failed},
      {"bad_request", 422, Outcome::failed},
      {"unauthorized", 401, Outcome::failed},
      {"unauthorized", 403, Outcome::failed},
      {"unknown_command", 404, Outcome::failed},
      {"too_long", 413, Outcome::failed},
      {"failed", 500, Outcome::failed},
      {"busy", 503, Outcome::busy},
      {"timeout", 503, Outcome::timeout},
      {"unavailable", 503, Outcome::unavailable},
      {"interrupted", 504, Outcome::interrupted},
      {"bad_request", 405, Outcome::failed},
      {"timeout", 408, Outcome::failed},
      {"bad_request", 415, Outcome::failed},
      {"too_long", 431, Outcome::failed},
  }};
  return kTable[static_cast<std::size_t>(code)];
}

struct Error {
  ErrorCode code;
  std::string why;
  std::string param{};  // The job's param that is at fault, if one is.
};

// For a request or a run that its pool has refused or interrupted.
Error error_for(core::Fate fate);

}  // namespace tidepool::net
