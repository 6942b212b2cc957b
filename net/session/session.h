#pragma once

#include <cstddef>
#include <string_view>

#include "core/time.h"
#include "net/session/intake.h"
#include "net/session/origin.h"

namespace tidepool::net {

// One client's conversation in one wire format. It knows no socket, and belongs to its connection.
class Session {
 public:
  // What it asks of flow control.
  struct State {
    const char* ended = nullptr;  // Why it takes no more input.
    core::Instant paused_until;
    core::Instant deadline = core::Instant::max();
    std::size_t allowance = 4 << 20;

    // What every reply begins with, if anything. A client that has closed looks just like one that
    // has only finished sending, until it is sent something, so this may be sent early.
    std::string_view reply_beginning;
  };

  virtual ~Session() = default;

  const State& state() const { return state_; }

  // The client could not have been heard for this long, so that is not counted against it.
  void postpone_deadline(core::Duration time) {
    if (state_.deadline != core::Instant::max()) state_.deadline += time;
  }

  virtual void start(Intake& /*intake*/, core::Instant /*now*/) {}
  virtual void reconfigure(const ServerSettings& /*settings*/) {}

  // Consumes some input: no more once the intake has no room, or once it has ended or paused.
  virtual void take(std::string_view& input, const Origin& origin, Intake& intake,
                    core::Instant now) = 0;

  virtual void end_of_input(const Origin& /*origin*/, Intake& /*intake*/, core::Instant /*now*/) {}

  // Its deadline has come. It must end, or set another.
  virtual void expire(const Origin& /*origin*/, Intake& /*intake*/, core::Instant /*now*/) {}

  // What it holds of a request that has partly arrived.
  virtual std::size_t unfinished_bytes() const { return 0; }

  // Each frees that. The second also tells the client that there is no memory for it.
  virtual void drop_unfinished() {}
  virtual void refuse_unfinished(const Origin& /*origin*/, Intake& /*intake*/,
                                 core::Instant /*now*/) {}

 protected:
  State state_;
};

}  // namespace tidepool::net
