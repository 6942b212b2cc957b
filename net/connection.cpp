#include "net/connection.h"

#include <algorithm>

#include "net/linger.h"
#include "net/socket_os.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;

// What one connection may hold before it stops reading.
constexpr std::size_t kRequestAllowance = 4 << 20;
constexpr std::size_t kReplyAllowance = 1 << 20;
constexpr std::size_t kEchoAllowance = 128 << 10;

// What it does in one turn before the others get theirs.
constexpr int kReadsPerTurn = 4;
constexpr std::size_t kBytesPerWrite = 256 << 10;

constexpr core::Duration kEchoRetry = 10ms;
constexpr core::Duration kResetCheck = 250ms;  // With no read pending, nothing reports a reset.
constexpr core::Duration kStopGrace = 100ms;   // For requests that are on their way.

}  // namespace

void Connection::Remainder::consume(std::size_t count) {
  offset += count;
  if (offset < bytes.size()) return;
  std::string().swap(bytes);
  offset = 0;
}

Connection::Connection(Hub& hub, std::uint64_t id, asio::ip::tcp::socket socket, Origin origin)
    : hub_(hub),
      id_(id),
      origin_(std::move(origin)),
      peer_(origin_.client.text()),
      socket_(std::move(socket)),
      timer_(socket_.get_executor()),
      pipeline_(hub.calls, *this, id, peer_) {
  if (origin_.listener->protocol == Protocol::work) work_.emplace(hub, origin_, pipeline_);
}

void Connection::start(std::string_view first_bytes) {
  ++hub_.stats.connections;
  std::error_code error;
  socket_.set_option(asio::ip::tcp::no_delay(true), error);
  socket_.non_blocking(true, error);
  if (error) return abort(error.message());
  apply_keepalive();
  receive(first_bytes);
  advance();
}

void Connection::apply_keepalive() {
  if (state_ == State::closed) return;
  set_keepalive(static_cast<NativeSocket>(socket_.native_handle()), hub_.limits().keepalive);
}

void Connection::advance() {
  if (state_ == State::closed) return leave_hub_if_free();
  now_ = core::Clock::now();
  send_answers();
  take_unread();
  submit_requests();
  send_answers();
  charge();
  close_if_done();
  if (state_ == State::closed) return;
  if (state_ == State::open && !reading_ && unread_.empty() && has_room()) read();
  set_timer();
}

void Connection::returned(Call& call) {
  if (call.patient && call.outcome == core::Outcome::withdrawn) {
    retry_at_ = core::Clock::now() + kEchoRetry;
  }
  // The echo protocol has no way to refuse, so its bytes stop short instead.
  const bool echo_refused = call.patient && call.outcome == core::Outcome::unavailable;
  pipeline_.returned(call);
  if (echo_refused) abort("the server stopped");
}

void Connection::advance_marked() {
  const auto self = shared_from_this();
  marked_ = false;
  advance();
}

bool Connection::has_room() const {
  if (state_ >= State::finishing || is_write_blocked() || in_penalty()) return false;
  if (pipeline_.size() == 0) return true;
  const Limits& limits = hub_.limits();
  const std::size_t bytes = pipeline_.request_bytes() + pipeline_.reply_bytes();
  const bool memory_is_short = hub_.stats.buffered_bytes > limits.max_buffered_bytes / 2;
  if (pipeline_.size() >= limits.max_pipeline || (memory_is_short && bytes > kSmallAllowance)) {
    return false;
  }
  return work_ ? bytes < kRequestAllowance && pipeline_.reply_bytes() < kReplyAllowance
               : bytes < kEchoAllowance;
}

void Connection::read() {
  reading_ = true;
  socket_.async_read_some(asio::buffer(first_bytes_),
                          [self = shared_from_this()](std::error_code error, std::size_t size) {
                            self->on_read(error, size);
                          });
}

void Connection::on_read(std::error_code error, std::size_t size) {
  reading_ = false;
  if (state_ != State::open) return;
  last_activity_ = now_ = core::Clock::now();
  receive({first_bytes_.data(), size});

  // An echo cannot be refused, so when memory is short it takes only small bites.
  bool more = size == first_bytes_.size() && (work_ || !hub_.is_over_budget());
  for (int turn = 0; more && turn < kReadsPerTurn && unread_.empty() && has_room(); ++turn) {
    size = socket_.read_some(asio::buffer(hub_.read_buffer), error);
    receive({hub_.read_buffer.data(), size});
    more = size == hub_.read_buffer.size();
  }
  if (error == asio::error::eof) {
    saw_end_ = true;
    if (state_ == State::open) state_ = State::input_ended;
  } else if (error && error != asio::error::would_block) {
    return abort(error.message());
  }
  advance();
}

void Connection::receive(std::string_view input) {
  received_ += input.size();
  hub_.stats.bytes_received += input.size();
  take_requests(input);
  if (state_ == State::open) unread_.bytes += input;
}

void Connection::take_requests(std::string_view& input) {
  while (!input.empty() && has_room()) {
    if (work_) {
      work_->take_request(input);
      if (work_->ended()) finish(work_->ended());
    } else {
      pipeline_.add_request(hub_.settings().echo, std::exchange(input, {}));
    }
  }
  if (work_) work_->release_buffers();
}

void Connection::take_unread() {
  if (!unread_.empty()) {
    std::string_view input = unread_.view();
    take_requests(input);
    unread_.consume(unread_.view().size() - (state_ >= State::finishing ? 0 : input.size()));
  }
  if (state_ == State::input_ended && unread_.empty() && !in_penalty()) {
    if (work_) work_->end_of_input();
    finish("end of input");
  }
}

// While replies pile up, only the request that would let them out may run.
void Connection::submit_requests() {
  if (now_ < retry_at_) return;
  if (pipeline_.reply_bytes() + unsent_.bytes.size() < kReplyAllowance) return pipeline_.submit();
  pipeline_.hold_back();
  if (!is_write_blocked()) pipeline_.submit_oldest();
}

void Connection::send_answers() {
  if (!pipeline_.has_answer() || is_write_blocked() || in_penalty()) return;
  std::string& wire = hub_.write_buffer;
  wire.clear();
  pipeline_.take_answers(wire, kBytesPerWrite);

  std::error_code error;
  const std::size_t size = socket_.write_some(asio::buffer(wire), error);
  if (error && error != asio::error::would_block) return abort(error.message());
  wrote(size);
  if (size < wire.size()) {
    unsent_.bytes.assign(wire, size);
    write_unsent();
  }
  if (wire.capacity() > 8 * kBytesPerWrite) std::string().swap(wire);
}

void Connection::write_unsent() {
  socket_.async_write_some(asio::buffer(unsent_.view()),
                           [self = shared_from_this()](std::error_code error, std::size_t size) {
                             if (self->state_ == State::closed) return;
                             if (error) return self->abort(error.message());
                             self->now_ = core::Clock::now();
                             self->wrote(size);
                             self->unsent_.consume(size);
                             self->is_write_blocked() ? self->write_unsent() : self->advance();
                           });
}

void Connection::wrote(std::size_t size) {
  sent_ += size;
  hub_.stats.bytes_sent += size;
  last_activity_ = now_;
}

// Brings the server's count of buffered bytes up to date, and keeps it within its limit.
void Connection::charge() {
  const auto recount = [this] {
    const std::size_t held = state_ == State::closed
                                 ? 0
                                 : unread_.bytes.size() + (work_ ? work_->buffered() : 0) +
                                       pipeline_.request_bytes() + pipeline_.reply_bytes() +
                                       unsent_.bytes.size();
    const bool grew = held > charged_;
    hub_.stats.buffered_bytes += held - std::exchange(charged_, held);
    return grew;
  };
  if (!recount() || !hub_.is_over_budget()) return;
  hub_.relieve(now_);
  if (state_ == State::open && hub_.is_over_budget() && work_ &&
      work_->buffered() > kSmallAllowance) {
    hub_.memory_faults.warn("max_buffered_bytes ({}) reached: refusing a large request from {}",
                            hub_.limits().max_buffered_bytes, peer_);
    work_->refuse_unfinished_request();
    recount();
  }
}

bool Connection::holds_memory_for_client() const {
  if (state_ == State::closed || charged_ <= kSmallAllowance) return false;
  return is_write_blocked() ||
         (state_ == State::open && reading_ && work_ && work_->buffered() > kSmallAllowance);
}

void Connection::evict() {
  if (is_write_blocked() || !work_) return abort("max_buffered_bytes");
  work_->refuse_unfinished_request();
  finish("max_buffered_bytes");
  charge();
  set_timer();
}

void Connection::finish(const char* why) {
  if (state_ >= State::finishing) return;
  state_ = State::finishing;
  why_finishing_ = why;
}

void Connection::close_if_done() {
  if (state_ == State::closed || pipeline_.size() > 0 || is_write_blocked()) return;
  if (hub_.is_stopping() && unread_.empty() && now_ >= hub_.stop_began + kStopGrace) {
    finish("the server stopped");
  }
  if (state_ != State::finishing) return;
  if (!saw_end_) {
    std::error_code ignored;
    socket_.cancel(ignored);
    linger(hub_, std::move(socket_));
  }
  close(why_finishing_);
}

void Connection::abort(std::string_view why) {
  if (state_ == State::closed) return;
  pipeline_.cancel();
  close(why);
}

void Connection::close(std::string_view why) {
  state_ = State::closed;
  --hub_.stats.connections;
  hub_.stats.buffered_bytes -= std::exchange(charged_, 0);
  std::error_code ignored;
  socket_.cancel(ignored);  // Under Wine, a blocked write outlives the socket's closing.
  socket_.close(ignored);
  timer_.cancel();
  if (log::enabled(log::Level::debug)) {
    log::debug("{} connection from {} closed after {:.3f} s, {} bytes in, {} out: {}",
               name_of(origin_.listener->protocol), peer_,
               core::to_seconds(core::Clock::now() - opened_), received_, sent_, why);
  }
  leave_hub_if_free();
}

void Connection::leave_hub_if_free() {
  if (pipeline_.in_pools() == 0 && !marked_) hub_.forget(id_);
}

core::Instant Connection::next_deadline() const {
  const bool can_go_on = (pipeline_.has_answer() && !is_write_blocked() && !in_penalty()) ||
                         (!unread_.empty() && has_room());
  if (can_go_on) return now_;

  core::Instant deadline = core::Instant::max();
  const auto wake_by = [&](core::Instant time) {
    if (time > now_) deadline = std::min(deadline, time);
  };
  wake_by(retry_at_);
  if (work_) wake_by(work_->penalty_end());
  if (hub_.is_stopping()) wake_by(hub_.stop_began + kStopGrace);
  if (!reading_ && pipeline_.in_pools() > 0) wake_by(now_ + kResetCheck);
  if (hub_.limits().idle_timeout.count() > 0 && pipeline_.in_pools() == 0) {
    deadline = std::min(deadline, last_activity_ + hub_.limits().idle_timeout);
  }
  return deadline;
}

// A timer that is set too early is left alone, which keeps it out of the path of each request.
void Connection::set_timer() {
  const core::Instant deadline = next_deadline();
  if (deadline >= timer_set_for_) return;
  timer_.expires_at(timer_set_for_ = deadline);
  timer_.async_wait([self = shared_from_this()](std::error_code cancelled) {
    if (!cancelled && self->state_ != State::closed) self->on_timer();
  });
}

void Connection::on_timer() {
  timer_set_for_ = core::Instant::max();
  now_ = core::Clock::now();
  if (!reading_ && !is_write_blocked() &&
      is_broken(static_cast<NativeSocket>(socket_.native_handle()))) {
    return abort("reset by the client");
  }
  const auto idle_timeout = hub_.limits().idle_timeout;
  if (idle_timeout.count() > 0 && now_ >= last_activity_ + idle_timeout) {
    if (is_write_blocked()) return abort("idle_timeout_ms");
    if (pipeline_.size() == 0 && unread_.empty()) finish("idle_timeout_ms");
  }
  advance();
}

}  // namespace tidepool::net
