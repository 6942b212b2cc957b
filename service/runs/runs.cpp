#include "service/runs/runs.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/log.h"
#include "core/os/thread.h"
#include "service/runs/attached_runs.h"
#include "service/runs/stored_runs.h"

namespace tidepool::service {
namespace {

using Watch = LiveRun::Watch;

// A connection's budget no longer counts a START once its client has left.
constexpr std::uint64_t kMostUnwrittenBytes = 256 << 20;

// One run as it is now, in memory or on disk.
struct Sight {
  RunStatus status;
  const LiveRun* live;
  Store* store;

  bool has_ended() const { return service::has_ended(status.latest.state); }

  std::string output(std::uint64_t offset = 0, std::uint64_t most = Store::kAll) const {
    return live ? live->output(offset, most)
                : store->read(status.id, Store::Stream::output, offset, most);
  }

  std::string error_tail() const {
    return live ? live->error_tail() : store->read(status.id, Store::Stream::error_tail);
  }
};

}  // namespace

// The desk's thread, and all that it works with.
class Runs::Office {
 public:
  explicit Office(std::string mend) : keeper(ids, std::move(mend)) {}

  Office(const Office&) = delete;
  Office& operator=(const Office&) = delete;
  ~Office() {
    desk.post([this] { is_dismissed_ = true; });
  }

  // Asks `look` about the run, and again as it changes, until that gives a value.
  template <typename Value, typename Look>
  void ask(RunQuery query, Watch watch, Look look, Then<Value> then) {
    query.id = core::to_lower(query.id);
    auto answer = [this, query, watch, look, then = std::move(then),
                   run = attached.find(query.id, watch == Watch::output)] {
      auto found = look_at<Value>(run ? run : stored.live(query.id), query, watch, look);
      if (found) then(std::move(*found));
      return found.has_value();
    };
    ask({query.id, query.abandoned, std::move(answer)});
  }

  void ask(Questions::Question question) {
    desk.post(
        [this, question = std::move(question)]() mutable { questions.ask(std::move(question)); });
  }

  // Once all that has been posted so far is done, no stored run is in a pool.
  std::shared_ptr<os::Event> when_idle() {
    auto idle = std::make_shared<os::Event>();
    desk.post([this, idle] { idle_waiters_.push_back(idle); });
    return idle;
  }

  // Any thread.
  Desk desk;
  RunIds ids;
  const LiveRun::Listener listener = [this](const std::string& id) {
    desk.post([this, id] { questions.changed(id); });
  };
  AttachedRuns attached{ids, listener};
  std::atomic<std::uint64_t> unwritten_bytes{0};

  // The desk's thread.
  StoreKeeper keeper;
  Questions questions;
  StoredRuns stored{desk, keeper, questions, ids, listener};

 private:
  template <typename Value, typename Look>
  std::optional<std::variant<Value, RunError>> look_at(const std::shared_ptr<LiveRun>& live,
                                                       const RunQuery& query, Watch watch,
                                                       const Look& look) {
    std::optional<std::variant<Value, RunError>> answer = RunError::unknown_run();
    const auto consider = [&](const Sight& sight) {
      if (!sight.status.is_visible_to(query.caller)) return;
      if (std::optional<Value> value = look(sight)) {
        answer = std::move(*value);
      } else if (!live && stored.is_stopping()) {
        answer = RunError{RunError::Kind::unavailable,
                          "the server is stopping, and the run stays queued"};
      } else {
        answer.reset();
      }
    };
    if (live) {
      live->watch(watch);
      consider({live->status(), live.get(), nullptr});
    } else if (is_run_id(query.id)) {
      const auto fault = keeper.read([&](Store& store) {
        if (auto status = store.find(query.id)) consider({std::move(*status), nullptr, &store});
      });
      if (fault) answer = RunError{RunError::Kind::unavailable, *fault};
    }
    return answer;
  }

  void work() {
    os::name_thread("runs");
    for (core::Instant due = core::Instant::max(); !is_dismissed_;) {
      for (const Desk::Task& task : desk.take(due)) task();
      stored.plan(core::Clock::now());
      keeper.commit();
      due = questions.answer_due(core::Clock::now());
      due = std::min(due, stored.feed_pools(core::Clock::now()));
      if (!stored.is_idle()) continue;
      for (const auto& waiter : std::exchange(idle_waiters_, {})) waiter->set();
    }
  }

  bool is_dismissed_ = false;
  std::vector<std::shared_ptr<os::Event>> idle_waiters_;

  os::Thread thread_{[this] { work(); }};
};

Runs::Runs(std::string mend) : office_(std::make_unique<Office>(std::move(mend))) {}

Runs::~Runs() = default;

void Runs::start(RunOrder order, Then<RunStatus> then) {
  Office& office = *office_;
  const std::uint64_t size = Store::size_of(order);
  if (office.unwritten_bytes > kMostUnwrittenBytes) {
    return then(RunError{RunError::Kind::busy, "too many runs are waiting to be written to disk"});
  }
  office.unwritten_bytes += size;
  auto written = [&office, size, then = std::move(then)](std::variant<RunStatus, RunError> run) {
    office.unwritten_bytes -= size;
    then(std::move(run));
  };
  office.desk.post([&office, order = std::move(order), written = std::move(written)]() mutable {
    office.stored.start(std::move(order), std::move(written));
  });
}

void Runs::status(RunQuery query, Then<RunStatus> then) {
  const auto look = [](const Sight& run) { return run.status; };
  office_->ask(std::move(query), Watch::nothing, look, std::move(then));
}

void Runs::list(RunFilter filter, std::string caller, Then<std::vector<RunStatus>> then) {
  filter.job = core::to_lower(filter.job);
  auto answer = [&office = *office_, filter = std::move(filter), caller = std::move(caller),
                 then = std::move(then)] {
    std::vector<RunStatus> runs;
    const auto fault = office.keeper.read([&](Store& store) { runs = store.list(filter, caller); });
    for (RunStatus& run : office.attached.list(filter, caller)) runs.push_back(std::move(run));
    if (fault && runs.empty()) {
      then(RunError{RunError::Kind::unavailable, *fault});
      return true;
    }
    std::ranges::sort(runs, std::greater(), &RunStatus::id);
    runs.resize(std::min(runs.size(), filter.limit));
    then(std::move(runs));
    return true;
  };
  office_->ask({.answer = std::move(answer)});
}

void Runs::result(RunQuery query, Then<Reply> then) {
  const auto look = [](const Sight& run) -> std::optional<Reply> {
    if (!run.has_ended()) return std::nullopt;
    const Attempt& last = run.status.latest;
    return reply_to(run.status.id, last, last.state == RunState::ok ? run.output() : "");
  };
  office_->ask(std::move(query), Watch::end, look, std::move(then));
}

void Runs::follow(RunQuery query, std::uint64_t offset, Then<RunOutput> then) {
  const auto look = [offset](const Sight& run) -> std::optional<RunOutput> {
    std::string bytes = run.output(offset, kLargestPiece);
    if (bytes.empty() && !run.has_ended()) return std::nullopt;
    return RunOutput{run.status, std::move(bytes)};
  };
  office_->ask(std::move(query), Watch::output, look, std::move(then));
}

void Runs::output(RunQuery query, Then<RunOutput> then) {
  const auto look = [](const Sight& run) { return RunOutput{run.status, run.output()}; };
  office_->ask(std::move(query), Watch::nothing, look, std::move(then));
}

void Runs::error_tail(RunQuery query, Then<RunOutput> then) {
  const auto look = [](const Sight& run) { return RunOutput{run.status, run.error_tail()}; };
  office_->ask(std::move(query), Watch::nothing, look, std::move(then));
}

void Runs::cancel(RunQuery query, Then<RunStatus> then) {
  query.id = core::to_lower(query.id);
  const auto logged = [caller = query.caller,
                       then = std::move(then)](std::variant<RunStatus, RunError> outcome) {
    const auto* run = std::get_if<RunStatus>(&outcome);
    if (run && run->latest.state == RunState::cancelled) {
      log::info("run {} of job {} is cancelled{}{}", run->id, run->job,
                caller.empty() ? "" : " by key ", caller);
    }
    then(std::move(outcome));
  };
  office_->desk.post([&office = *office_, query = std::move(query), logged] {
    if (!is_run_id(query.id)) return logged(RunError::unknown_run());
    const auto run = office.attached.find(query.id, false);
    if (!run) return office.stored.cancel(query, logged);
    if (!run->status().is_visible_to(query.caller)) return logged(RunError::unknown_run());
    run->end(RunState::cancelled, kCancelled);
    office.attached.withdraw(query.id);
    run->stop();
    logged(run->status());
  });
}

StoreStats Runs::stats() const { return office_->keeper.stats(); }

net::TicketOffice Runs::attach(std::shared_ptr<Job> job) {
  return [&attached = office_->attached, job = std::move(job)](const net::Ticket::Holder& holder) {
    return attached.issue(*job, holder);
  };
}

struct Runs::Change::Outcome {
  os::Event known;
  std::optional<Setup> setup;
};

Runs::Change::Change(Runs& runs) : outcome_(std::make_shared<Outcome>()) {
  runs.office_->desk.post([&office = *runs.office_, outcome = outcome_] {
    outcome->known.wait();
    if (outcome->setup) office.stored.configure(std::move(*outcome->setup));
  });
}

Runs::Change::~Change() { outcome_->known.set(); }

void Runs::Change::adopt(Setup setup) { outcome_->setup = std::move(setup); }

void Runs::stop_starting() {
  office_->desk.post([&office = *office_] { office.stored.stop_starting(); });
}

bool Runs::wait_until_idle(core::Instant deadline) {
  return office_->when_idle()->wait_until(deadline);
}

void Runs::close() {
  stop_starting();
  do {
    office_->desk.post([&office = *office_] { office.stored.interrupt_all(); });
  } while (!wait_until_idle(core::Clock::now() + std::chrono::milliseconds(100)));
  office_->desk.post([&office = *office_] { office.stored.let_go(); });
  office_->when_idle()->wait();
}

}  // namespace tidepool::service
