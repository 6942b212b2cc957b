#include <deque>

#include "service/client/probe/echo_link.h"
#include "service/client/probe/trial.h"

namespace tidepool::service::probe {
namespace {

using Outcome = EchoLink::Outcome;

constexpr std::chrono::seconds kPauseAfterFailure{1};

// Connections that each echo, stay silent for a different time, and then try to echo again. They
// are opened one by one, for the longest silence first. A server may take only some of them.
class IdleTrial final : public Trial {
 public:
  IdleTrial(Path& path, std::uint16_t port) : Trial(path, port), pause_(path.io) {}

 private:
  struct IdleLink {
    IdleLink(Path& path, std::uint16_t port, core::Duration planned)
        : link(path, port), silence(planned) {}

    EchoLink link;
    const core::Duration silence;
    core::Instant fell_silent;
    bool survived = false;
    std::optional<IdleLoss> loss;
  };

  void begin() override { open(add_link()); }

  IdleLink& add_link() {
    const auto count = static_cast<int>(kIdleConnections);
    const int step = count - static_cast<int>(links_.size());
    return links_.emplace_back(path_, report_.port, *options_.longest_idle * step / count);
  }

  void open(IdleLink& idle) {
    idle.link.exchange([this, &idle](const Outcome& first) {
      count(first);
      if (!first.verdict.is_ok()) return failed_to_open(idle, first.verdict);
      go_silent(idle);
      is_opening_ = ++report_.idle_connections < kIdleConnections;
      if (!is_opening_) return conclude_if_known();
      const double gap_s = report_.rate ? 1 / *report_.rate : 0;
      pause_.set(core::Clock::now() + core::from_seconds(gap_s), [this] { open(add_link()); });
    });
  }

  // Once one has echoed, the failure of another is more likely our doing than the path's.
  void failed_to_open(IdleLink& idle, const Verdict& verdict) {
    if (report_.idle_connections == 0 || verdict.result == Result::corrupt) return finish(verdict);
    if (report_.rate) {
      report_.depended_on_rate = is_opening_ = false;
      return conclude_if_known();
    }
    report_.rate = kGentleRate;
    report_.depended_on_rate = true;
    pause_.set(core::Clock::now() + kPauseAfterFailure, [this, &idle] { open(idle); });
  }

  void go_silent(IdleLink& idle) {
    idle.fell_silent = core::Clock::now();
    idle.link.rest(idle.fell_silent + idle.silence, [this, &idle](const Outcome& rest) {
      if (!rest.verdict.is_ok()) {
        return judge(idle, rest, core::Clock::now() - idle.fell_silent);
      }
      idle.link.exchange([this, &idle](const Outcome& second) {
        count(second);
        judge(idle, second, idle.silence);
      });
    });
  }

  void count(const Outcome& outcome) {
    if (outcome.was_sent) ++report_.sent;
    if (outcome.verdict.is_ok()) note_echo(outcome.round_trip);
  }

  void judge(IdleLink& idle, const Outcome& outcome, core::Duration silence) {
    using Kind = IdleLoss::Kind;
    if (outcome.verdict.result == Result::corrupt) return finish(outcome.verdict);
    idle.survived = outcome.verdict.is_ok();
    if (!idle.survived) {
      const bool is_silent = !outcome.error || outcome.error == asio::error::timed_out;
      const Kind ended = outcome.error == asio::error::eof ? Kind::closed : Kind::reset;
      idle.loss = {core::to_seconds(silence), is_silent ? Kind::silent : ended};
    }
    conclude_if_known();
  }

  // The shortest silence that fails settles it, whatever the longer ones do.
  void conclude_if_known() {
    if (is_opening_) return;
    report_.idle_survived_s = 0;
    for (std::size_t i = report_.idle_connections; i-- > 0;) {
      const IdleLink& idle = links_[i];
      report_.idle_loss = idle.loss;
      if (idle.loss) break;
      if (!idle.survived) return;
      report_.idle_survived_s = core::to_seconds(idle.silence);
    }
    finish({});
  }

  std::deque<IdleLink> links_;  // Longest silence first.
  Alarm pause_;
  bool is_opening_ = true;
};

}  // namespace

std::unique_ptr<Trial> make_idle_trial(Path& path, std::uint16_t port) {
  return std::make_unique<IdleTrial>(path, port);
}

}  // namespace tidepool::service::probe
