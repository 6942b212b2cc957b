#include <algorithm>
#include <asio/ip/udp.hpp>
#include <deque>

#include "service/client/probe/message.h"
#include "service/client/probe/trial.h"

namespace tidepool::service::probe {
namespace {

using namespace std::chrono_literals;
using core::Clock;
using core::Instant;

constexpr core::Duration kWaitForDuplicates = 100ms;
constexpr int kTriesForAPort = 16;

Verdict unanswered() {
  return {Result::timeout, "no answer: a firewall drops it, or nothing listens there", true};
}

// Numbered datagrams, sent without waiting for one another. Without --count there is one, and one
// more if that seems lost.
class UdpTrial final : public Trial {
 public:
  UdpTrial(Path& path, std::uint16_t port)
      : Trial(path, port),
        messages_(path.random(), path.options.size),
        socket_(path.io),
        sender_(path.io),
        deadline_(path.io) {}

  // Those sent since the newest answer may be on their way, and are not counted as lost.
  void stop() override {
    forget_old(Clock::now());
    const std::uint64_t since_answer = report_.sent - (newest_answered_ + 1);
    if (report_.received > 0) report_.sent -= std::min<std::uint64_t>(since_answer, recent_.size());
    if (fault_.result == Result::corrupt) return finish(fault_);
    Trial::stop();
  }

 private:
  struct Sent {
    Instant time;
    bool is_answered = false;
  };

  void begin() override { send_from(Clock::now()); }

  // Our server does not answer its own ports, and on its machine they may be free for clients.
  std::error_code open() {
    std::error_code error;
    for (int tries = 0; tries < kTriesForAPort; ++tries) {
      socket_.close(error);
      socket_.connect({path_.address, report_.port}, error);
      if (error || !options_.ports.contains(socket_.local_endpoint(error).port())) break;
    }
    if (!error) socket_.non_blocking(true, error);
    std::error_code ignored;
    if (error) socket_.close(ignored);
    if (!error) read();
    return error;
  }

  void send_from(Instant earliest) {
    if (earliest > Clock::now()) return sender_.set(earliest, [this] { send_from({}); });
    sender_.set(path_.take_turn(), [this] { send(); });
  }

  void send() {
    if (is_finished()) return;
    const Instant now = Clock::now();
    forget_old(now);
    std::error_code error = socket_.is_open() ? std::error_code() : open();
    recent_.push_back({now});
    const std::string message = messages_.make(report_.sent++);
    if (!error) socket_.send(asio::buffer(message), 0, error);
    if (!unanswered_since_) unanswered_since_ = now;
    if (error && error != asio::error::would_block) fault(verdict_on_error(error));

    if (options_.is_endless()) {
      if (now - *unanswered_since_ >= options_.timeout) note_down(*unanswered_since_, unanswered());
    } else if (report_.sent == options_.count.value_or(2)) {
      return end_at(now + (options_.count ? options_.timeout : options_.timeout * 2 / 3));
    }
    send_from(now + (options_.count ? options_.interval : options_.timeout / 3));
  }

  void forget_old(Instant now) {
    while (!recent_.empty() && now - recent_.front().time > options_.timeout) recent_.pop_front();
  }

  void end_at(Instant time) {
    deadline_.set(time, [this] {
      const bool is_ok = report_.received > 0 && fault_.result != Result::corrupt;
      finish(is_ok ? Verdict{} : fault_);
    });
  }

  void read() {
    socket_.async_receive(
        asio::buffer(*inbox_),
        handlers_.guard([this, inbox = inbox_](std::error_code error, std::size_t size) {
          if (error && error != asio::error::message_size) {
            fault(verdict_on_error(error));
          } else {
            received({inbox->data(), error ? inbox->size() : size});
          }
          read();
        }));
  }

  void received(std::string_view reply) {
    if (is_finished()) return;
    const Instant now = Clock::now();
    const auto number = messages_.number_of(reply);
    if (!number || *number >= report_.sent) {
      return fault(judge_difference(messages_.make(report_.sent - 1), reply, report_.received > 0));
    }
    forget_old(now);
    const std::uint64_t oldest = report_.sent - recent_.size();
    if (*number < oldest) return;  // Too late to count.
    Sent& sent = recent_[*number - oldest];
    if (std::exchange(sent.is_answered, true)) {
      ++report_.duplicates;
      return;
    }
    if (*number < newest_answered_) ++report_.reordered;
    newest_answered_ = std::max(newest_answered_, *number);
    note_echo(now - sent.time);

    if (!options_.count) return finish({});
    if (report_.received == options_.count) return end_at(now + kWaitForDuplicates);
    if (!options_.is_endless() || *number != newest_answered_) return;
    unanswered_since_.reset();
    if (*number + 1 < report_.sent) unanswered_since_ = recent_[*number + 1 - oldest].time;
    note_up(now);
  }

  // Once a port has echoed, or seems to, the count goes on so as to measure the damage.
  void fault(const Verdict& verdict) {
    if (options_.is_endless()) return note_down(unanswered_since_.value_or(Clock::now()), verdict);
    if (fault_.result != Result::corrupt) fault_ = verdict;
    const bool echoes =
        report_.received > 0 || options_.have_answered || fault_.result == Result::corrupt;
    if (!options_.count || !echoes) finish(verdict);
  }

  const Messages messages_;
  asio::ip::udp::socket socket_;
  Alarm sender_, deadline_;
  HandlerGuard handlers_;
  const SharedBuffer inbox_ = make_buffer(std::max<std::size_t>(options_.size + 1, 512));
  std::deque<Sent> recent_;  // The last that were sent, back to the timeout.
  std::uint64_t newest_answered_ = 0;
  std::optional<Instant> unanswered_since_;
  Verdict fault_ = unanswered();
};

}  // namespace

std::unique_ptr<Trial> make_udp_trial(Path& path, std::uint16_t port) {
  return std::make_unique<UdpTrial>(path, port);
}

}  // namespace tidepool::service::probe
