#pragma once

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/os/event.h"
#include "core/os/thread.h"
#include "core/pool/look_time.h"
#include "core/pool/shared_loop.h"
#include "net/flow/burst_watch.h"
#include "net/listen/admission.h"
#include "net/session/inbox.h"

namespace tidepool::net {

// One thread that serves connections: it runs their sockets, alarms and results, and never blocks
// but to wait for those. Under a stream of tiny requests it lends this work to a pool's worker, so
// "its thread", here and in all that it owns, is whichever is running a round. See SharedLoop.
class IoThread {
 public:
  struct Hooks {
    std::function<void(const IoThread& asking)> ask_others_to_make_room;
    std::function<void()> burst_ended;
    FindCertificate find_certificate;
  };

  IoThread(MemoryBudget& budget, ServerCounters& counters, Reporter& reporter, Hooks hooks);
  ~IoThread() { close(); }

  // Any thread. On its own thread the action runs at once, and otherwise after earlier ones.
  void dispatch(std::function<void()> action);

  // Use these two only within an action, except for the calls that Admission allows any thread.
  Admission& admission() { return admission_; }
  ConnectionSet& connections() { return connections_; }

  // The rest is for the one thread that controls it. This waits for the action, and passes on its
  // exception.
  void call(const std::function<void()>& action);

  // False if any but monitors remain at the deadline.
  bool wait_until_empty(core::Instant deadline);

  // Drops the connections, waits for their running requests, and ends the thread.
  void close();

 private:
  void run();
  bool run_lent_round();
  bool do_ready_work();
  bool look_for_work();
  void sleep();
  void wake();
  void set_timer();

  const MemoryBudget& budget_;
  const ServerCounters& counters_;
  const Hooks hooks_;
  os::Event called_, emptied_;
  // Before all that has a socket or a timer. It must not be told that it has only one thread, since
  // Windows would then give this one nothing while a worker that had the loop is computing.
  asio::io_context io_;
  const std::shared_ptr<core::SharedLoop> loop_;
  Inbox inbox_;
  std::atomic<core::Instant> woken_at_{};  // By the inbox.

  // The thread's own.
  ConnectionSet connections_;
  Admission admission_;
  flow::BurstWatch bursts_;
  core::LookTime look_time_;
  std::vector<core::Result> results_;
  asio::steady_timer timer_{io_};
  core::Instant timer_set_for_ = core::Instant::max();
  bool timer_rang_ = false;
  bool report_empty_ = false;
  bool closing_ = false;

  std::optional<os::Thread> thread_;
};

}  // namespace tidepool::net
