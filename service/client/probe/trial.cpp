#include "service/client/probe/trial.h"

#include <algorithm>
#include <iostream>
#include <system_error>

#include "config/cron.h"
#include "core/format.h"
#include "core/utc.h"
#include "net/transport/socket_error.h"
#include "net/transport/socket_os.h"
#include "service/client/probe/message.h"
#include "service/client/probe/report.h"

namespace tidepool::service::probe {
namespace {

std::string local_time(core::Instant time) {
  using std::chrono::system_clock;
  const auto age = std::chrono::duration_cast<system_clock::duration>(core::Clock::now() - time);
  const auto wall = std::chrono::floor<std::chrono::seconds>(system_clock::now() - age);
  return core::local_text(wall, config::local_time_zone()(wall)).substr(0, 19).replace(10, 1, " ");
}

}  // namespace

core::Instant Path::take_turn() {
  // How far it catches up after a late timer, which on Windows is every one.
  constexpr std::chrono::milliseconds kCatchUp{32};
  if (!rate) return core::Clock::now();
  const core::Instant turn = std::max(next_turn, core::Clock::now() - kCatchUp);
  next_turn = turn + core::from_seconds(1 / *rate);
  return turn;
}

void Alarm::set(core::Instant time, std::function<void()> action) {
  action_ = std::make_shared<std::function<void()>>(std::move(action));
  timer_.expires_at(time);
  timer_.async_wait([weak = std::weak_ptr(action_)](std::error_code) {
    if (const auto still_wanted = weak.lock()) (*still_wanted)();
  });
}

void Alarm::cancel() {
  action_.reset();
  timer_.cancel();
}

void Trial::finish(Verdict verdict) {
  if (is_finished()) return;
  if (outage_) end_outage(core::Clock::now());
  if (verdict.is_ok() && report_.received == 0) {
    verdict = {Result::timeout, "it was stopped before any answer came"};
  }
  report_.verdict = was_corrupt_ ? damaged() : std::move(verdict);
  if (round_trips_.count() > 0) {
    const double least = core::to_seconds(fastest_), most = core::to_seconds(slowest_);
    const auto quantile = [&](double fraction) {
      return std::clamp(round_trips_.quantile_seconds(fraction), least, most) * 1e3;
    };
    report_.round_trips = {least * 1e3, quantile(0.5), quantile(0.99), most * 1e3};
  }
  std::exchange(done_, nullptr)(report_);
}

void Trial::note_echo(core::Duration round_trip) {
  ++report_.received;
  round_trips_.add(round_trip);
  fastest_ = std::min(fastest_, round_trip);
  slowest_ = std::max(slowest_, round_trip);
}

void Trial::note_down(core::Instant since, const Verdict& cause) {
  was_corrupt_ |= cause.result == Result::corrupt;
  if (!outage_) announce(since, fmt::format("down, {}: {}", name_of(cause.result), cause.meaning));
  outage_ = {outage_ ? outage_->since : since, cause};
}

void Trial::note_up(core::Instant time) {
  if (outage_) {
    end_outage(time);
    const Outage& outage = report_.outages.back();
    announce(time,
             fmt::format("up, after an outage of {:.1f} s from {}", outage.seconds, outage.began));
  } else if (report_.received == 1) {
    announce(time, "up");
  }
}

void Trial::end_outage(core::Instant time) {
  report_.outages.push_back({local_time(outage_->since), core::to_seconds(time - outage_->since)});
  outage_.reset();
}

void Trial::announce(core::Instant time, const std::string& news) const {
  (options_.json ? std::cerr : std::cout)
      << fmt::format("{}  {}  {}\n", local_time(time), report_.port, news) << std::flush;
}

Verdict verdict_on_error(const std::error_code& error) {
  if (net::is_out_of_resources(error)) throw std::system_error(error, "cannot open a socket");
  if (net::is_refusal(error)) {
    return {Result::refused, "nothing listens there, or a firewall rejects it", true};
  }
  if (error == asio::error::timed_out) {
    return {Result::timeout, "no answer: a firewall drops it, or the host is down", true};
  }
  return {Result::refused, net::describe(error) + ": there is no route, or a firewall rejects it",
          true};
}

}  // namespace tidepool::service::probe
