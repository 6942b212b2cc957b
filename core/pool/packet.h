#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "core/stats/outcome.h"
#include "core/time.h"

// What crosses between a pool and those who use it.
namespace tidepool::core {

class Gate;
class Progress;
class ResultSink;
class SharedLoop;
enum class Fate : std::uint8_t;

// One client's consecutive requests, numbered from 0. Its submitter owns it, and must neither
// change nor destroy it until each request has come back. Several workers may read it at once.
class Packet {
 public:
  virtual ~Packet() = default;

  // On a worker. Runs these requests in order, and reports each to `progress` until that says to
  // stop. After reporting the last, it must not touch the packet.
  virtual void run(std::size_t first, std::size_t count, const std::stop_token& stop,
                   Progress& progress) noexcept = 0;

  // Requests from this number on are postponed if their turn comes now. Called with the pool's
  // mutex held.
  virtual std::size_t startable() const noexcept { return std::numeric_limits<std::size_t>::max(); }

  // Whether a running request may be told to stop for this reason. Called with the mutex held too.
  virtual bool yields_to(Fate /*interruption*/) const noexcept { return !lossless; }

  // For a packet behind a gate: how many of the requests that wait there one worker should take
  // with it, itself included. They run in a row, and have one place in the gate. With the mutex
  // held too.
  virtual std::size_t row_size() const noexcept { return 1; }

  ResultSink* sink = nullptr;
  std::uint64_t client = 0;  // Clients take turns in the queue.
  Gate* gate = nullptr;

  // It waits outside max_queue and max_wait, so its submitter must bound it. A client's packets all
  // agree on this.
  bool lossless = false;
};

// Consecutive requests of a packet. A pool splits and moves these, and never the requests.
struct Slice {
  Packet* packet = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
  Instant queued_at;  // Set by the pool.

  Slice take_front(std::size_t taken) {
    first += taken;
    count -= taken;
    return {packet, first - taken, taken, queued_at};
  }

  Slice take_back(std::size_t taken) {
    count -= taken;
    return {packet, first + count, taken, queued_at};
  }
};

// What a pool says of a slice.
enum class Fate : std::uint8_t {
  ran,

  // It never started.
  queue_full,
  waited_too_long,
  pool_stopped,
  client_left,
  postponed,  // It was not startable. It has not been counted, and may be submitted again.

  // One request has been told to stop. It is still running, and may never return.
  ran_too_long,
  stopped_running,
  cancelled,

  returned_late,  // That request has returned after all. Its reply is dropped.
};

constexpr bool is_interruption(Fate fate) {
  return fate >= Fate::ran_too_long && fate <= Fate::cancelled;
}

struct Result {
  Slice slice;
  Fate fate = Fate::ran;
  std::string replies;  // Of the requests that ran, end to end.
};

// Where results go. Called on any thread; must not block or call the pool.
class ResultSink {
 public:
  virtual ~ResultSink() = default;

  // Each submitted request comes back in exactly one result, which an interruption may precede.
  virtual void deliver(std::span<Result> results) = 0;

  // Whether results arrive faster than it can pass them on.
  virtual bool is_backed_up() const noexcept { return false; }

  // The loop that submits these requests and takes their results, if a worker may borrow it.
  virtual std::shared_ptr<SharedLoop> loop() noexcept { return nullptr; }
};

// A pool as its submitters see it. Any thread may call it, and it never blocks.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual void submit(Slice slice) = 0;

  // Hands back a client's requests that have not started, and interrupts those that have.
  virtual void cancel(std::uint64_t client) = 0;

  // Hands back one request with this fate, client_left or postponed, if it is in the queue. It
  // searches that client's requests at that gate from the oldest, so take many back in that order.
  virtual void take_back(Slice request, Fate fate) = 0;

  // Counts requests that were meant for this pool, and ended outside it without running.
  virtual void count_unrun(Outcome outcome, std::size_t requests) = 0;
};

}  // namespace tidepool::core
