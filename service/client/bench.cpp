#include "service/client/bench.h"

#include <algorithm>
#include <asio/steady_timer.hpp>
#include <cmath>
#include <deque>
#include <stdexcept>

#include "core/format.h"
#include "core/os/fine_timers.h"
#include "core/text.h"
#include "net/transport/socket_os.h"
#include "service/client/reply_check.h"
#include "service/client/request.h"
#include "service/client/work_stream.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using core::Instant;

// Fewer than any listen backlog holds.
constexpr std::size_t kOpeningAtOnce = 64;

// Past this a connection only counts what it owes, so memory stays flat if the server stalls.
constexpr std::size_t kMaxQueuedBytes = 64 << 10;

struct Line {
  std::string request, wire;
  ReplyCheck check;
};

// What the connections of one run share.
struct Load {
  const BenchOptions& options;
  std::vector<Line> lines;
  Instant start, end;
  BenchResult result;
  std::size_t opening = 0;  // Connections that have yet to open or fail.
  std::size_t alive = 0;
  std::uint64_t unanswered = 0;

  void note_error(const std::string& what) {
    if (result.first_error.empty()) result.first_error = what;
  }

  // In the open loop, request n of the whole run goes to connection n modulo their number.
  Instant due_time(std::uint64_t request) const {
    return start + core::from_seconds(static_cast<double>(request) / options.rate.value_or(1));
  }
};

class LoadStream final : public WorkStream {
 public:
  LoadStream(asio::io_context& io, Load& run, std::size_t index)
      : WorkStream(io), run_(run), index_(index) {
    if (!run.options.rate) sent_at_.resize(run.options.depth);
    ++run_.opening;
  }

  void owe(std::uint64_t requests) {
    if (!is_open()) {
      run_.result.lost += requests;
      return;
    }
    owed_ += requests;
    run_.unanswered += requests;
    progressed();
    flush();
  }

 private:
  Line& line(std::uint64_t request) { return run_.lines[(index_ + request) % run_.lines.size()]; }

  Instant timed_from(std::uint64_t request) const {
    if (run_.options.rate) return run_.due_time(request * run_.options.connections + index_);
    return sent_at_[request % sent_at_.size()];
  }

  void opened() override {
    was_open_ = true;
    --run_.opening;
    ++run_.alive;
  }

  void progressed() override {
    if (sent_ == owed_) return;
    const Instant now = core::Clock::now();
    for (; sent_ < owed_ && queued_bytes() < kMaxQueuedBytes; ++sent_) {
      if (!sent_at_.empty()) sent_at_[sent_ % sent_at_.size()] = now;
      queue(line(sent_).wire);
    }
  }

  void replied(net::ParsedReply& reply, Instant now) override {
    if (answered_ == sent_) return count_error(run_.result.wrong, "nothing", reply);
    Line& asked = line(answered_);
    switch (asked.check.judge(reply)) {
      case ReplyCheck::Grade::ok:
        ++run_.result.ok;
        run_.result.latency.add(now - timed_from(answered_));
        break;
      case ReplyCheck::Grade::refused:
        ++run_.result.refused;
        break;
      case ReplyCheck::Grade::error:
        count_error(run_.result.failed, asked.request, reply);
        break;
      case ReplyCheck::Grade::wrong:
        count_error(run_.result.wrong, asked.request, reply);
        break;
    }
    ++answered_;
    if (!run_.options.rate && now < run_.end) {
      ++owed_;
    } else {
      --run_.unanswered;
    }
  }

  void count_error(std::uint64_t& count, std::string_view request, const net::ParsedReply& reply) {
    if (++count > 1) return;
    run_.note_error(core::escape_controls(fmt::format("{} was answered {}{}", request.substr(0, 80),
                                                      reply.ok ? "OK " : "ERR ",
                                                      reply.content.substr(0, 200))));
  }

  void failed(const std::string& why) override {
    --(was_open_ ? run_.alive : run_.opening);
    run_.unanswered -= owed_ - answered_;
    run_.result.lost += owed_ - answered_;
    run_.note_error(why);
  }

  Load& run_;
  const std::size_t index_;
  bool was_open_ = false;
  std::uint64_t owed_ = 0, sent_ = 0, answered_ = 0;  // Running counts, each at most the last.
  std::vector<Instant> sent_at_;                      // Closed loop: a ring, by request.
};

class Bench {
 public:
  explicit Bench(const BenchOptions& options) : options_(options), run_{options} {
    for (const auto& request : options.requests) {
      run_.lines.push_back({request, frame(request), ReplyCheck(request)});
    }
  }

  // The greeting shows that the server has taken each connection on before the clock starts.
  void connect() {
    const std::string greeting = frame(options_.token ? "AUTH " + *options_.token : "PING");
    const Instant deadline = core::Clock::now() + options_.timeout;
    Endpoints endpoints = resolve(io_, options_.server);
    while (run_.alive < options_.connections) {
      if (run_.alive > 0) endpoints.addresses = {connections_.front().server()};
      const std::size_t at_once = run_.alive > 0 ? kOpeningAtOnce : 1;
      while (run_.opening < at_once && connections_.size() < options_.connections) {
        connections_.emplace_back(io_, run_, connections_.size()).open(endpoints, greeting);
      }
      if (io_.run_one_until(deadline) == 0) run_.note_error("no reply in time");
      if (run_.result.first_error.empty()) continue;
      throw std::runtime_error(fmt::format("{}: {} ({} of {} connections were open)",
                                           options_.server.text(), run_.result.first_error,
                                           run_.alive, options_.connections));
    }
  }

  BenchResult load(const std::function<void(const BenchResult&)>& progress) {
    run_.start = core::Clock::now();
    run_.end = run_.start + options_.length;
    if (options_.rate) {
      release_due_requests(*options_.rate);
    } else {
      for (auto& connection : connections_) connection.owe(options_.depth);
    }
    wait_for_replies(progress);

    if (run_.unanswered > 0) run_.note_error("no reply in time");
    run_.result.lost += run_.unanswered;
    for (auto& connection : connections_) connection.abort();
    return run_.result;
  }

 private:
  void release_due_requests(double rate) {
    const auto due_before = [&](Instant time) {
      return static_cast<std::uint64_t>(std::ceil(core::to_seconds(time - run_.start) * rate));
    };
    const std::uint64_t due = due_before(std::min(core::Clock::now(), run_.end));
    const std::uint64_t count = connections_.size();
    for (std::uint64_t next = released_; next < std::min(due, released_ + count); ++next) {
      connections_[next % count].owe((due - next + count - 1) / count);
    }
    released_ = due;
    all_released_ = due == due_before(run_.end);
    if (all_released_) return;
    pacer_.expires_at(run_.due_time(due));
    pacer_.async_wait([this, rate](const asio::error_code&) { release_due_requests(rate); });
  }

  void wait_for_replies(const std::function<void(const BenchResult&)>& progress) {
    const Instant deadline = run_.end + options_.timeout;
    Instant next_report = run_.start + 1s;
    for (Instant now = run_.start; run_.alive > 0 && now < deadline;) {
      const bool settled = all_released_ && run_.unanswered == 0;
      if (settled && now >= run_.end) break;
      io_.run_one_until(std::min(next_report, settled ? run_.end : deadline));
      now = core::Clock::now();
      run_.result.seconds = core::to_seconds(now - run_.start);
      if (now < next_report) continue;
      progress(run_.result);
      next_report += 1s;
    }
  }

  const BenchOptions& options_;
  Load run_;
  asio::io_context io_{1};
  asio::steady_timer pacer_{io_};
  std::deque<LoadStream> connections_;
  std::uint64_t released_ = 0;
  bool all_released_ = true;
};

}  // namespace

BenchResult run_bench(const BenchOptions& options,
                      const std::function<void(const BenchResult&)>& progress) {
  net::raise_descriptor_limit();
  const os::FineTimers fine_timers;  // For --rate.
  Bench bench(options);
  bench.connect();
  return bench.load(progress);
}

}  // namespace tidepool::service
