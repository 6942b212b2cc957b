#include <algorithm>

#include "service/client/probe/echo_link.h"
#include "service/client/probe/trial.h"

namespace tidepool::service::probe {
namespace {

// Echoes, one after another on one connection, or with --connect a new connection each time. An
// endless trial connects again after a fault.
class TcpTrial final : public Trial {
 public:
  TcpTrial(Path& path, std::uint16_t port)
      : Trial(path, port), link_(path, port), spare_(path, port), pause_(path.io) {}

 private:
  void begin() override {
    began_ = core::Clock::now();
    link_.exchange([this](const EchoLink::Outcome& outcome) { exchanged(outcome); });
    if (options_.is_endless()) try_spare_later();
  }

  // TCP waits longer and longer before it sends again, and so is late to see an outage end. While
  // an answer is overdue, new connections find when the path came back.
  void try_spare_later() {
    const core::Duration wait = std::max(options_.outage_precision(), 4 * last_round_trip_);
    pause_.set(core::Clock::now() + wait, [this] {
      spare_.abandon();
      spare_.exchange([this](const EchoLink::Outcome& outcome) {
        if (!outcome.verdict.is_ok()) return;
        came_back_ = core::Clock::now();
        pause_.cancel();
      });
      try_spare_later();
    });
  }

  void exchanged(const EchoLink::Outcome& outcome) {
    const bool is_ok = outcome.verdict.is_ok();
    if (outcome.was_sent) ++report_.sent;
    if (is_ok) note_echo(last_round_trip_ = outcome.round_trip);
    if (options_.is_endless()) {
      spare_.abandon();
      if (!is_ok) note_down(began_, outcome.verdict);
      if (is_ok || came_back_) note_up(came_back_.value_or(core::Clock::now()));
      came_back_.reset();
    } else {
      // A port that has accepted a connection is open, and the count goes on to measure the loss.
      const bool has_answered = report_.received > 0 || options_.have_answered;
      if (!is_ok && !(options_.connect && has_answered)) return finish(outcome.verdict);
      if (report_.sent == options_.count.value_or(1)) {
        return finish(report_.received > 0 ? Verdict{} : outcome.verdict);
      }
    }
    pause_.set(began_ + options_.interval, [this] { begin(); });
  }

  EchoLink link_, spare_;
  Alarm pause_;  // Between exchanges; during one, before the spare is tried.
  core::Instant began_;
  core::Duration last_round_trip_{};
  std::optional<core::Instant> came_back_;
};

}  // namespace

std::unique_ptr<Trial> make_tcp_trial(Path& path, std::uint16_t port) {
  return std::make_unique<TcpTrial>(path, port);
}

}  // namespace tidepool::service::probe
