#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tidepool::core {

// How a request ended.
enum class Outcome : std::uint8_t {
  ok,
  failed,       // Ran, and reported an error.
  interrupted,  // Started, and was told to stop.
  busy,         // The rest never started. No room in the queue.
  timeout,      // Waited too long.
  unavailable,  // The pool is stopping.
  withdrawn,    // Its client went away.
};

inline constexpr std::array<std::string_view, 7> kOutcomeNames = {
    "ok", "failed", "interrupted", "busy", "timeout", "unavailable", "withdrawn"};

constexpr std::string_view name_of(Outcome outcome) {
  return kOutcomeNames[static_cast<std::size_t>(outcome)];
}

}  // namespace tidepool::core
