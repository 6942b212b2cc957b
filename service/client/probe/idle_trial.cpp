#include <deque>

#include "service/client/probe/echo_link.h"
#include "service/client/probe/trial.h"

namespace tidepool::service::probe {
namespace {

using Outcome = EchoLink::Outcome;

// Connections that each echo, stay silent for a different time, and then try to echo again.
class IdleTrial final : public Trial {
 public:
  using Trial::Trial;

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

  void begin() override {
    const auto count = static_cast<int>(kIdleConnections);
    for (int step = 1; step <= count; ++step) {
      Sleeper& sleeper =
          sleepers_.emplace_back(path_, report_.port, *options_.longest_idle * step / count);
      sleeper.link.exchange(
          [this, &sleeper](const Outcome& first) { put_to_sleep(sleeper, first); });
    }
  }

  void put_to_sleep(Sleeper& sleeper, const Outcome& first) {
    count(first);
    if (!first.verdict.is_ok()) return finish(first.verdict);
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
    report_.idle_survived_s = 0;
    for (const Sleeper& sleeper : sleepers_) {
      report_.idle_loss = sleeper.loss;
      if (sleeper.loss) break;
      if (!sleeper.survived) return;
      report_.idle_survived_s = core::to_seconds(sleeper.silence);
    }
    finish({});
  }

  std::deque<Sleeper> sleepers_;  // Shortest silence first.
};

}  // namespace

std::unique_ptr<Trial> make_idle_trial(Path& path, std::uint16_t port) {
  return std::make_unique<IdleTrial>(path, port);
}

}  // namespace tidepool::service::probe
