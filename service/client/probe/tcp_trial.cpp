#include "service/client/probe/echo_link.h"
#include "service/client/probe/trial.h"

namespace tidepool::service::probe {
namespace {

// Echoes, one after another on one connection. An endless trial connects again after a fault.
class TcpTrial final : public Trial {
 public:
  TcpTrial(Path& path, std::uint16_t port)
      : Trial(path, port), link_(path, port), pause_(path.io) {}

 private:
  void begin() override {
    began_ = core::Clock::now();
    link_.exchange([this](const EchoLink::Outcome& outcome) { exchanged(outcome); });
  }

  void exchanged(const EchoLink::Outcome& outcome) {
    if (outcome.was_sent) ++report_.sent;
    if (outcome.verdict.is_ok()) note_echo(outcome.round_trip);
    if (!options_.is_endless()) {
      if (!outcome.verdict.is_ok() || report_.sent == options_.count.value_or(1)) {
        return finish(outcome.verdict);
      }
    } else if (outcome.verdict.is_ok()) {
      note_up(core::Clock::now());
    } else {
      note_down(began_, outcome.verdict);
    }
    pause_.set(began_ + options_.interval, [this] { begin(); });
  }

  EchoLink link_;
  Alarm pause_;
  core::Instant began_;
};

}  // namespace

std::unique_ptr<Trial> make_tcp_trial(Path& path, std::uint16_t port) {
  return std::make_unique<TcpTrial>(path, port);
}

}  // namespace tidepool::service::probe
