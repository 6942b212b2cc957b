#include <algorithm>
#include <iostream>

#include "core/format.h"
#include "service/client/probe/echo_link.h"
#include "service/client/probe/trial.h"

namespace tidepool::service::probe {
namespace {

using namespace std::chrono_literals;

// A prime, so that a block that is lost or repeated does not match by its size.
constexpr std::size_t kPatternBytes = 262'139;
constexpr core::Duration kProgressPeriod = 1s;

double megabits_per_second(std::uint64_t bytes, core::Duration time) {
  return static_cast<double>(bytes) * 8e-6 / core::to_seconds(time);
}

// Sends a random pattern over and over for a time, and checks it as it comes back.
class ThroughputTrial final : public Trial {
 public:
  ThroughputTrial(Path& path, std::uint16_t port)
      : Trial(path, port), link_(path, port), progress_(path.io), stall_(path.io), end_(path.io) {}

  // What is still on its way is dropped, so that it slows neither the answer nor the next port.
  ~ThroughputTrial() override {
    if (!socket_) return;
    std::error_code ignored;
    socket_->set_option(asio::socket_base::linger(true, 0), ignored);
    socket_->cancel(ignored);
  }

  void stop() override {
    if (checked_ > 0)
      report_.mbit_per_s = megabits_per_second(checked_, core::Clock::now() - began_);
    finish({});
  }

 private:
  void begin() override {
    link_.exchange([this](const EchoLink::Outcome& first) {
      report_.sent = first.was_sent;
      if (!first.verdict.is_ok()) return finish(first.verdict);
      note_echo(first.round_trip);
      socket_ = std::make_shared<asio::ip::tcp::socket>(std::move(link_.socket()));
      std::ranges::generate(*pattern_, [this] { return static_cast<char>(path_.random()); });
      began_ = last_heard_ = core::Clock::now();
      write();
      read();
      show_progress(began_, 0);
      watch_for_stall();
      end_.set(began_ + *options_.throughput_for, [this] { stop_if_due(); });
    });
  }

  void write() {
    socket_->async_write_some(asio::buffer(*pattern_) + written_ % kPatternBytes,
                              handlers_.guard([this, kept = pattern_, open = socket_](
                                                  std::error_code error, std::size_t size) {
                                if (error) return finish(link_.verdict_on_end(error));
                                written_ += size;
                                write();
                              }));
  }

  // No read goes past the pattern's end.
  void read() {
    socket_->async_read_some(asio::buffer(*inbox_, kPatternBytes - checked_ % kPatternBytes),
                             handlers_.guard([this, inbox = inbox_, open = socket_](
                                                 std::error_code error, std::size_t size) {
                               if (error) return finish(link_.verdict_on_end(error));
                               const char* expected = pattern_->data() + checked_ % kPatternBytes;
                               if (!std::equal(expected, expected + size, inbox->data()))
                                 return finish(damaged());
                               checked_ += size;
                               last_heard_ = core::Clock::now();
                               stop_if_due();
                               read();
                             }));
  }

  // If nothing has come back by then, it waits to learn whether the path has stalled.
  void stop_if_due() {
    if (checked_ > 0 && core::Clock::now() >= began_ + *options_.throughput_for) stop();
  }

  void show_progress(core::Instant since, std::uint64_t checked_then) {
    if (options_.json) return;
    progress_.set(since + kProgressPeriod, [this, since, checked_then] {
      const core::Instant now = core::Clock::now();
      std::cerr << fmt::format("{}  {:3.0f} s  {:.1f} Mbit/s\n", report_.port,
                               core::to_seconds(now - began_),
                               megabits_per_second(checked_ - checked_then, now - since));
      show_progress(now, checked_);
    });
  }

  void watch_for_stall() {
    stall_.set(last_heard_ + options_.timeout, [this, heard = last_heard_] {
      if (last_heard_ != heard) return watch_for_stall();
      if (checked_ > 0) return finish(EchoLink::went_silent());
      finish({Result::timeout, "a small message echoes, but large packets do not: check the MTU"});
    });
  }

  EchoLink link_;

  // It stays open until its read and write have ended. Under Wine, one that is closed before may
  // never end, or go on with the next socket that gets its handle.
  std::shared_ptr<asio::ip::tcp::socket> socket_;
  Alarm progress_, stall_, end_;
  HandlerGuard handlers_;
  const SharedBuffer pattern_ = make_buffer(kPatternBytes), inbox_ = make_buffer(kPatternBytes);
  core::Instant began_, last_heard_;
  std::uint64_t written_ = 0, checked_ = 0;
};

}  // namespace

std::unique_ptr<Trial> make_throughput_trial(Path& path, std::uint16_t port) {
  return std::make_unique<ThroughputTrial>(path, port);
}

}  // namespace tidepool::service::probe
