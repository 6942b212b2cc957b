#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/time.h"

// Flow control: from what a connection holds, and the time, to what it does next. A connection does
// nothing but what next_step() says, so it cannot wait while something is possible.
namespace tidepool::net::flow {

// What a connection may hold even when the server is at max_buffered_bytes.
inline constexpr std::size_t kSmallAllowance = 4096;

// With so many bytes of unsent replies, a connection starts only the request that is due next.
inline constexpr std::size_t kReplyAllowance = 1 << 20;

enum class Phase : std::uint8_t {
  open,
  input_ended,  // The client has half-closed; input may remain to be parsed.
  finishing,    // Takes no more requests, and answers those it has.
  lingering,    // All is written. Closing while the client may still send would cost it replies.
  closed,
};

// How much of max_buffered_bytes all connections hold together.
enum class Pressure : std::uint8_t { low, over_half, over_all };

// Which of a connection's requests may start.
enum class Permit : std::uint8_t { all, next_due, none };

// Where a request is. One that waits without a worker is said to be in a pool all the same.
enum class Place : std::uint8_t { nowhere, held, held_until_due, in_pool, answered };

struct Counts {
  Phase phase = Phase::open;

  std::size_t requests = 0;  // Parsed, and their replies not yet given to the transport.
  std::size_t held = 0;      // Of those, the ones in Place::held.
  std::size_t in_pools = 0;
  Place next_due = Place::nowhere;  // The request whose reply is to be written next.

  std::size_t unparsed_bytes = 0;
  std::size_t request_bytes = 0;
  std::size_t reply_bytes = 0;
  std::size_t unsent_bytes = 0;  // With the transport, which will say when they have gone.

  bool reading = false;      // The transport will say when there is input.
  bool saw_end = false;      // Of the input.
  bool sends_ahead = false;  // The client has been seen to send before it had read its replies.
  bool turn_is_over = false;
  bool input_is_paused = false;  // What the session feeds has fallen behind, and will say when.

  core::Instant last_activity;
  core::Instant last_probe;
  core::Instant lingering_since;
  core::Instant paused_until;                     // Nothing is parsed or written before this.
  core::Instant deadline = core::Instant::max();  // For the session to get what it is waiting for.
};

struct Rules {
  std::size_t max_pipeline = 1;
  std::size_t allowance = 0;      // For the bytes of requests and replies together.
  core::Duration idle_timeout{};  // Zero is none.
  Pressure pressure = Pressure::low;
  std::optional<core::Instant> stopping_since;
};

enum class Action : std::uint8_t {
  parse,
  end_input,
  submit_all,
  submit_next_due,
  write,
  read,
  expire,  // The session's deadline has come.
  probe,   // Ask the transport whether the client has reset it.
  finish_idle,
  finish_for_stop,
  abort_idle,
  linger,
  close_if_delivered,
  close,
  wait,  // For the transport, a pool, or the step's time.
};

struct Step {
  Action action;
  core::Instant until = core::Instant::max();
};

// How many more requests may be parsed. The one that crosses `bytes` is let through.
struct Room {
  std::size_t requests = 0;
  std::size_t bytes = 0;
};

Step next_step(const Counts& counts, const Rules& rules, core::Instant now);
Room room(const Counts& counts, const Rules& rules);
Permit permit(const Counts& counts, const Rules& rules);

}  // namespace tidepool::net::flow
