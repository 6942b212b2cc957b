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
  struct Sleeper {
    Sleeper(Path& path, std::uint16_t port, core::Duration planned)
        : link(path, port), silence(planned) {}

    EchoLink link;
    const core::Duration silence;
    core::Instant fell_silent;
    bool survived = false;
    std::optional<IdleLoss> loss;
  };

  void begin() override { open(add_sleeper()); }

  Sleeper& add_sleeper() {
    const auto count = static_cast<int>(kIdleConnections);
    const int step = count - static_cast<int>(sleepers_.size());
    return sleepers_.emplace_back(path_, report_.port, *options_.longest_idle * step / count);
  }

  void open(Sleeper& sleeper) {
    sleeper.link.exchange([this, &sleeper](const Outcome& first) {
      count(first);
      if (!first.verdict.is_ok()) return failed_to_open(sleeper, first.verdict);
      put_to_sleep(sleeper);
      is_opening_ = ++report_.idle_connections < kIdleConnections;
      if (!is_opening_) return conclude_if_known();
      const double gap_s = report_.rate ? 1 / *report_.rate : 0;
      pause_.set(core::Clock::now() + core::from_seconds(gap_s), [this] { open(add_sleeper()); });
    });
  }

  // Once one has echoed, the failure of another is more likely our doing than the path's.
  void failed_to_open(Sleeper& sleeper, const Verdict& verdict) {
    if (report_.idle_connections == 0 || verdict.result == Result::corrupt) return finish(verdict);
    if (report_.rate) {
      report_.depended_on_rate = is_opening_ = false;
      return conclude_if_known();
    }
    report_.rate = kGentleRate;
    report_.depended_on_rate = true;
    pause_.set(core::Clock::now() + kPauseAfterFailure, [this, &sleeper] { open(sleeper); });
  }

  void put_to_sleep(Sleeper& sleeper) {
    sleeper.fell_silent = core::Clock::now();
    sleeper.link.rest(sleeper.fell_silent + sleeper.silence, [this, &sleeper](const Outcome& rest) {
      if (!rest.verdict.is_ok()) {
        return judge(sleeper, rest, core::Clock::now() - sleeper.fell_silent);
      }
      sleeper.link.exchange([this, &sleeper](const Outcome& second) {
        count(second);
        judge(sleeper, second, sleeper.silence);
      });
    });
  }

  void count(const Outcome& outcome) {
    if (outcome.was_sent) ++report_.sent;
    if (outcome.verdict.is_ok()) note_echo(outcome.round_trip);
  }

  void judge(Sleeper& sleeper, const Outcome& outcome, core::Duration silence) {
    using Kind = IdleLoss::Kind;
    if (outcome.verdict.result == Result::corrupt) return finish(outcome.verdict);
    sleeper.survived = outcome.verdict.is_ok();
    if (!sleeper.survived) {
      const bool is_silent = !outcome.error || outcome.error == asio::error::timed_out;
      const Kind ended = outcome.error == asio::error::eof ? Kind::closed : Kind::reset;
      sleeper.loss = {core::to_seconds(silence), is_silent ? Kind::silent : ended};
    }
    conclude_if_known();
  }

  // The shortest silence that fails settles it, whatever the longer ones do.
  void conclude_if_known() {
    if (is_opening_) return;
    report_.idle_survived_s = 0;
    for (std::size_t i = report_.idle_connections; i-- > 0;) {
      const Sleeper& sleeper = sleepers_[i];
      report_.idle_loss = sleeper.loss;
      if (sleeper.loss) break;
      if (!sleeper.survived) return;
      report_.idle_survived_s = core::to_seconds(sleeper.silence);
    }
    finish({});
  }

  std::deque<Sleeper> sleepers_;  // Longest silence first.
  Alarm pause_;
  bool is_opening_ = true;
};

}  // namespace

std::unique_ptr<Trial> make_idle_trial(Path& path, std::uint16_t port) {
  return std::make_unique<IdleTrial>(path, port);
}

}  // namespace tidepool::service::probe
