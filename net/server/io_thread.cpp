#include "net/server/io_thread.h"

#include <asio/dispatch.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <exception>

#include "core/thread_owner.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;

constexpr int kHandlersPerRound = 64;

// While its sleeps turn out shorter than this, the thread looks for work before the next one.
constexpr core::Duration kHotGap = 100us;

}  // namespace

IoThread::IoThread(MemoryBudget& budget, ServerCounters& counters, Reporter& reporter, Hooks hooks)
    : budget_(budget),
      counters_(counters),
      hooks_(std::move(hooks)),
      loop_(std::make_shared<core::SharedLoop>([this] { return run_lent_round(); })),
      inbox_([this] { wake(); }, loop_),
      connections_(inbox_, budget, counters,
                   {.ask_others_to_make_room = [this] { hooks_.ask_others_to_make_room(*this); }}),
      admission_(io_, connections_, counters, reporter, hooks_.find_certificate),
      look_time_(kHotGap) {
  thread_.emplace([this] { run(); });
}

void IoThread::dispatch(std::function<void()> action) { asio::dispatch(io_, std::move(action)); }

void IoThread::call(const std::function<void()>& action) {
  std::exception_ptr error;
  dispatch([&] {
    try {
      action();
    } catch (...) {
      error = std::current_exception();
    }
    called_.set();
  });
  called_.wait();
  if (error) std::rethrow_exception(error);
}

bool IoThread::wait_until_empty(core::Instant deadline) {
  bool empty = false;
  call([&] {
    empty = connections_.has_only_monitors();
    report_empty_ = !empty;
  });
  return empty || emptied_.wait_until(deadline);
}

void IoThread::close() {
  if (!thread_) return;
  call([this] {
    admission_.close();
    connections_.abort_all();
    closing_ = true;
  });
  thread_.reset();
}

void IoThread::run() {
  os::name_thread("io");
  const os::RaisedPriority raised;
  const core::ThreadOwner::Role role(this);
  const auto keep_running = asio::make_work_guard(io_);
  while (!closing_ || !connections_.is_empty()) {
    if (!closing_ && loop_->lend_if_asked()) {
      look_time_.cool();  // The worker has done the looking.
    } else if (!do_ready_work() && !look_for_work()) {
      sleep();
    }
  }
}

void IoThread::sleep() {
  if (!inbox_.may_sleep()) return;
  const core::Instant fell_asleep = core::Clock::now();
  io_.run_one();
  inbox_.woke();
  const core::Instant called = woken_at_;
  look_time_.woke(fell_asleep, called, core::Clock::now());
}

void IoThread::wake() {
  woken_at_ = core::Clock::now();
  asio::post(io_, [] {});
}

// On a worker. Returns whether that may keep the loop.
bool IoThread::run_lent_round() {
  const core::ThreadOwner::Role role(this);
  do_ready_work();
  return !closing_;
}

// One round, in which results, alarms and sockets each get a bounded share.
bool IoThread::do_ready_work() {
  inbox_.collect(results_);
  const bool had_work = !results_.empty() || timer_rang_;
  connections_.deliver(results_);
  results_.clear();
  if (std::exchange(timer_rang_, false)) {
    connections_.ring_alarms();
    if (bursts_.has_ended(core::Clock::now())) hooks_.burst_ended();
  }
  int handlers = 0;
  while (handlers < kHandlersPerRound && io_.poll_one() > 0) ++handlers;

  connections_.sweep();
  bursts_.observe(budget_.bytes() + counters_.connections() * flow::kSmallAllowance,
                  core::Clock::now);
  set_timer();
  if (report_empty_ && connections_.has_only_monitors()) {
    report_empty_ = false;
    emptied_.set();
  }
  return had_work || handlers > 0;
}

bool IoThread::look_for_work() {
  const auto pause_and_work = [this] {
    os::pause_in_spin();
    return do_ready_work();
  };
  return look_time_.look(pause_and_work, core::Clock::now);
}

void IoThread::set_timer() {
  const core::Instant due = std::min(connections_.next_alarm(), bursts_.due());
  if (due >= timer_set_for_ || timer_rang_) return;
  // A connection that has more to parse must not wait for a timer, which on Windows is coarse.
  timer_rang_ = due <= core::Clock::now();
  if (timer_rang_) return asio::post(io_, [] {});
  timer_.expires_at(timer_set_for_ = due);
  timer_.async_wait([this](std::error_code cancelled) {
    if (cancelled) return;
    timer_set_for_ = core::Instant::max();
    timer_rang_ = true;
  });
}

}  // namespace tidepool::net
