#include "tests/service/run_simulation.h"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>
#include <stdexcept>
#include <utility>

#include "core/format.h"
#include "tests/service/simulated_server.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using Kind = net::Principal::Kind;
using TaskPlace = SimulatedServer::Task::Place;
using TaskPtr = SimulatedServer::TaskPtr;
using StoreTrouble = FakeStore::Trouble;

constexpr const char* kShortage = "no descriptors";
constexpr std::size_t kMostRetries = 2;

// `serial` keeps its order, `flaky` is retried and has a notice, and `kept` has history.
constexpr std::array kSimulatedJobs{"serial", "flaky", "kept"};

void require(bool holds, std::string_view promise) {
  if (!holds) throw std::runtime_error(std::string(promise));
}

struct IdlePool final : core::Executor {
  void submit(core::Slice /*slice*/) override {}
  void cancel(std::uint64_t /*client*/) override {}
  void take_back(core::Slice /*request*/, core::Fate /*fate*/) override {}
  void count_unrun(core::Outcome /*outcome*/, std::size_t /*requests*/) override {}
};

struct WaitingClient final : Attachment {
  std::uint64_t client() const override { return 1; }
  std::stop_token gone() const override { return {}; }
  bool may_start() const noexcept override { return true; }
  void when_startable(std::function<void()> /*resume*/) override {}
};

// What callers and programs know of one request, which its input names.
struct Story {
  std::string name, job, id;
  net::Principal caller;
  bool detached = false;
  bool is_acknowledged = false, is_refused = false;
  int file = 0;  // How often the store had been deleted when it was asked for.
  std::set<std::size_t> attempts;
  std::optional<std::size_t> cancelled_after;  // So many attempts, said a cancel that succeeded.
  std::map<std::size_t, std::string> outputs;  // Of the attempts that ended ok.
  std::optional<std::pair<int, core::Instant>> last_failure;  // In which life, and when.
  bool has_ended = false;                                     // As far as any program knows.
};

class RunSimulation {
 public:
  explicit RunSimulation(std::uint32_t seed) : random_(seed) {}

  void run() {
    is_small_ = one_in(4);
    deletes_ = one_in(5);
    start_server();
    const std::size_t pace = 2 + below(12);  // How well the server keeps up with events.
    for (int event = 0; event < 150; ++event) {
      cause_an_event();
      while (!one_in(pace) && make_a_move()) {
      }
    }
    recover_and_finish();
    check_the_end();
  }

  std::string trace;

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  template <typename... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    trace.append(fmt::format(format, std::forward<Args>(args)...)).push_back('\n');
  }

  net::Principal some_caller() {
    const std::array<net::Principal, 5> callers{{{Kind::token},
                                                 {Kind::key, "ann"},
                                                 {Kind::key, "on_failure"},
                                                 {Kind::key, "lead", {"flaky"}},
                                                 {}}};
    return callers[below(callers.size())];
  }

  static bool may_read(const net::Principal& asker, const RunStatus& run) {
    return asker.kind == Kind::token || (asker.name == "lead" && run.job == "flaky") ||
           (asker.kind == Kind::key && run.caller.kind == Kind::key &&
            asker.name == run.caller.name);
  }

  // The server's life.

  RunSetup setup(bool whole) {
    RunSetup setup{.store = {"runs.db", 1000h, is_small_ ? 9'000U : 1U << 30}};
    for (const std::string name : {"serial", "flaky", "kept", "notify"}) {
      if (!whole && name != "notify" && one_in(4)) {
        if (one_in(2)) setup.awaited_jobs.insert(name);
        if (!setup.awaited_jobs.contains(name)) removed_.insert(name);
        continue;
      }
      config::JobSettings job{.description = name, .max_concurrent = name == "serial" ? 1U : 2U};
      job.retries = name == "flaky" ? kMostRetries : 0;
      job.on_failure = name == "flaky" || name == "notify" ? "notify" : "";
      job.history = name == "kept";
      Placement& placement = placements_[name];
      if (!placement.settings || one_in(2)) {
        placement = {.settings = std::make_shared<config::JobSettings>(job), .pool = pool_};
      }
      setup.jobs[name] = placement;
    }
    return setup;
  }

  void reload(bool whole) {
    const RunSetup next = setup(whole);
    note("reload with {} jobs", next.jobs.size());
    server_->call([&](Registry& runs) { runs.adopt(next); });
  }

  void start_server() {
    server_.reset();
    unanswered_.clear();
    ++life_;
    is_stopping_ = false;
    server_.emplace(clock_, store_, [](auto) { return 0s; });
    reload(true);
  }

  // With a store that works, a stop saves all that it knows and answers everyone.
  void stop_in_good_order() {
    note("stop");
    store_.trouble = StoreTrouble::none;
    is_stopping_ = true;
    server_->call([](Registry& runs) { runs.stop_starting(); });
    if (one_in(2)) {
      for (const TaskPtr& task : server_->tasks(TaskPlace::running)) interrupt(task);
    }
    settle(
        30s, [&] { return server_->registry().is_idle() && unanswered_.empty(); },
        "a stop saves all and answers every waiter");
    for (const auto& [id, run] : stored()) {
      require(run.status.latest.state != RunState::running ||
                  !server_->registry().stats().error.empty(),
              "a stop leaves no run running");
    }
    start_server();
  }

  // What the server's threads and programs do.

  bool make_a_move() {
    const auto moves = server_->moves([this](const TaskPtr& task) { begin(task); });
    if (moves.empty()) return false;
    moves[below(moves.size())]();
    return true;
  }

  Story* story_of(const LaunchOrder& order) {
    if (order.record.status.caller.kind == Kind::server) return nullptr;
    return &stories_.at(order.input.bytes->read(0, 4));
  }

  void begin(const TaskPtr& task) {
    const RunStatus& run = task->order->record.status;
    const std::size_t attempt = run.earlier.size() + 1;
    if (task->is_attached && run.job != "kept" && one_in(4)) {
      // It was in a row behind a run that proved slow.
      server_->call_and_finish(
          [&](Registry& runs) { runs.given_back(task->id, task->order->input); });
      task->place = TaskPlace::queued;
      task->is_decided = false;
      return task->order.reset();
    }
    if (lacks_descriptors_) {
      bool waits = false;
      server_->call_and_finish([&](Registry& runs) {
        waits = runs.not_started(task->id, {true, kShortage});
        if (!waits) runs.finished(task->id, {.error = kShortage}, nullptr);
      });
      return server_->hand_back(task, core::Fate::ran);
    }
    Story* const story = story_of(*task->order);
    if (!story) return;
    note("{} begins attempt {}", story->name, attempt);
    story->id = run.id;
    require(!story->is_refused, "a request that was refused never runs");
    require(story->attempts.insert(attempt).second, "no attempt starts twice");
    require(attempt <= (run.detached && run.job == "flaky" ? kMostRetries + 1 : 1),
            "a run starts again only within its retries");
    require(attempt <= story->cancelled_after.value_or(attempt), "a cancelled run stays so");
    require(std::ranges::count(server_->tasks(TaskPlace::running), run.id,
                               &SimulatedServer::Task::id) == 1,
            "one attempt of a run is alive at a time");
    if (!run.detached || story->file != files_deleted_) return;
    // One that was ended before its worker got this far may have been deleted since.
    if (is_small_ && !stored().contains(run.id)) return;
    const RunStatus& saved = stored().at(run.id).status;
    require(saved.latest.state != RunState::queued || saved.earlier.size() == attempt,
            "an attempt is on disk before it starts");
    if (story->last_failure && story->last_failure->first == life_) {
      require(clock_.steady - story->last_failure->second >= 1s * (1 << (attempt - 2)),
              "a retry waits its time");
    }
    if (run.job == "serial") {
      require(std::exchange(last_serial_, story->name) < story->name, "runs start in their order");
    }
  }

  void write_output(const TaskPtr& task) {
    const Story* const story = story_of(*task->order);
    const std::string bytes =
        (story ? story->name : "note") + std::string(one_in(6) ? 5000 : 3, '.');
    task->order->output->append(bytes);
    task->written += bytes;
    server_->call_and_finish([&](Registry& runs) { runs.wrote(task->id, bytes, "noise"); });
  }

  void report(const TaskPtr& task, RunEnd end) {
    if (Story* const story = story_of(*task->order); story && !task->is_cut_short) {
      note("{} ends {}", story->name, name_of(end.state));
      const std::size_t attempt = task->order->record.status.earlier.size() + 1;
      if (end.state == RunState::ok) story->outputs[attempt] = task->written;
      story->last_failure = {life_, clock_.steady};
      story->has_ended = true;
    }
    task->is_cut_short = true;
    server_->call_and_finish(
        [&](Registry& runs) { runs.finished(task->id, std::move(end), nullptr); });
  }

  void exit_program(const TaskPtr& task) {
    RunEnd end{RunState::ok, "", 0};
    if (one_in(3)) end = {RunState::failed, "exit code 4", 4, one_in(4) ? 404 : 0};
    if (task->is_stopped) end = {RunState::interrupted, "the job was stopped"};
    report(task, std::move(end));
    server_->hand_back(task, core::Fate::ran);
  }

  void interrupt(const TaskPtr& task) {
    if (Story* const story = story_of(*task->order); story && !task->is_cut_short) {
      story->last_failure = {life_, clock_.steady};
      story->has_ended = true;
    }
    task->is_stopped = task->is_cut_short = true;
    server_->hand_back(task, core::Fate::stopped_running);
  }

  // What callers do.

  // Checks that the callback comes once.
  template <typename Value>
  Then<Value> expecting(std::function<void(const std::variant<Value, net::Error>&)> check) {
    const int number = ++questions_;
    unanswered_.insert(number);
    return [this, number, check = std::move(check)](const std::variant<Value, net::Error>& answer) {
      if (abandoned_.contains(number)) return;
      // The registry would take an exception for a failure of the callback's own.
      try {
        require(unanswered_.erase(number) == 1, "each waiter gets one answer");
        check(answer);
      } catch (const std::runtime_error& error) {
        if (broken_in_callback_.empty()) broken_in_callback_ = error.what();
      }
    };
  }

  std::optional<std::pair<Story*, Submission>> new_request(bool detached) {
    const std::string job = kSimulatedJobs[below(kSimulatedJobs.size())];
    const auto placement = server_->registry().placement_of(job);
    const net::Principal caller = some_caller();
    if (!placement || is_stopping_ || caller.kind == Kind::nobody) return std::nullopt;
    const std::string name = fmt::format("r{:03}", stories_.size());
    Story& story = stories_[name] = {name, job, "", {caller.kind, caller.name}, detached};
    story.file = files_deleted_ - (store_.is_deleted() ? 1 : 0);
    note("{} asks for {} {}", name, detached ? "detached" : "attached", job);
    const std::string input = name + std::string(one_in(8) ? 2000 : 0, '.');
    return {{&story,
             {.placement = placement,
              .record = {.status = {.job = job, .caller = story.caller}},
              .input = {"", std::make_shared<Spool>(input)}}}};
  }

  void start_a_run() {
    auto request = new_request(true);
    if (!request) return;
    Story& story = *request->first;
    RunRecord& record = request->second.record;
    if (one_in(3)) {
      record.idempotency_key = "key";
      record.digest = one_in(3) ? "other" : "same";
    } else if (one_in(3)) {
      // As a webhook's redelivery, which takes the key from a run that has failed.
      record.idempotency_key = "delivery";
      record.digest = "same";
      request->second.repeats_failure = true;
    }
    const bool keeps_its_run = record.idempotency_key == "key";
    const std::string key = story.caller.name + '/' + story.job + '/' + record.idempotency_key;
    const auto check = [this, &story, key,
                        digest = keeps_its_run ? record.digest : ""](const auto& answer) {
      const auto* const run = std::get_if<RunStatus>(&answer);
      const bool is_repeat = run && story_with(run->id, &story);
      const auto first = keys_.find(key);
      if (!digest.empty() && first != keys_.end() && !is_small_ && !deletes_ && run) {
        require(first->second == std::pair(run->id, digest), "a key gives its first run, or none");
      }
      if (run && !digest.empty()) keys_.try_emplace(key, run->id, digest);
      // An earlier request with this key may have been stored by a server that was then killed.
      const auto* const tables = store_.tables();
      const auto input =
          run && tables ? store_.tables()->read(run->id, RunTables::Stream::input) : "";
      const bool is_own = run && !is_repeat && (input.empty() || input.starts_with(story.name));
      note("{} is {}", story.name, is_own ? "acknowledged" : "not taken");
      story.is_refused = !is_own && (!run || !deletes_);
      story.is_acknowledged = is_own;
      if (is_own) story.id = run->id;
      require(!story.is_refused || story.attempts.empty(), "a request that was refused never ran");
    };
    server_->call([&](Registry& runs) {
      runs.start(std::move(request->second), expecting<RunStatus>(check));
    });
  }

  void call_a_job() {
    auto request = new_request(false);
    if (!request) return;
    Story& story = *request->first;
    const auto check = [this, &story](const auto& answer) {
      const auto* const view = std::get_if<RunView>(&answer);
      story.is_refused = !view;
      if (!view) return require(story.attempts.empty(), "a call that was refused never ran");
      story.id = view->status.id;
      require(has_ended(view->status.latest.state), "a call is answered at its end");
      check_view(story, *view, true);
    };
    server_->call([&](Registry& runs) {
      runs.call(std::move(request->second), std::make_shared<WaitingClient>(),
                expecting<RunView>(check));
    });
  }

  Story* story_with(const std::string& id, const Story* except = nullptr) {
    for (auto& [name, story] : stories_) {
      if (story.id == id && &story != except) return &story;
    }
    return nullptr;
  }

  void check_view(const Story& story, const RunView& view, bool must_have_output) {
    const RunStatus& run = view.status;
    const std::string output = view.output->read(0, std::string::npos);
    require(output.empty() || output.starts_with(story.name), "no run shows another's output");
    require(run.latest.error != kShortage || !run.detached || deletes_,
            "a passing trouble fails no stored run");
    if (run.latest.state != RunState::ok) return;
    require(story.outputs.contains(run.earlier.size() + 1), "ok means that the program said so");
    if (view.error && is_small_ && !must_have_output) return;
    require(!view.error && output == story.outputs.at(run.earlier.size() + 1),
            "a caller who waits gets the output");
  }

  void ask_about_a_run() {
    if (stories_.empty()) return;
    const std::size_t recent =
        stories_.size() - 1 - below(std::min<std::size_t>(stories_.size(), 8));
    Story& story = stories_.at(fmt::format("r{:03}", recent));
    if (story.id.empty()) return;
    const auto wants = static_cast<Waiter::Wants>(below(5));
    const net::Principal asker = one_in(2) ? story.caller : some_caller();
    const bool is_allowed = may_read(asker, {.job = story.job, .caller = story.caller});
    const bool is_early = !story.has_ended;
    note("{} is asked about, in way {}", story.name, static_cast<int>(wants));
    const auto check = [=, this, &story](const auto& answer) {
      const auto* const view = std::get_if<RunView>(&answer);
      if (!view) {
        const bool is_unknown = std::get<net::Error>(answer).code == net::ErrorCode::not_found;
        require(!is_unknown || !is_allowed || !story.is_acknowledged || deletes_ || is_small_,
                "an acknowledged run can be found");
        return;
      }
      const RunStatus& run = view->status;
      require(is_allowed && run.id == story.id, "a key sees only what it may");
      if (wants == Waiter::Wants::cancel) return take_cancel(story, run, asker);
      if (wants == Waiter::Wants::end) {
        require(has_ended(run.latest.state) || is_stopping_, "a result waits for the end");
      }
      if (wants != Waiter::Wants::status) {
        check_view(story, *view, wants == Waiter::Wants::end && is_early);
      }
    };
    std::stop_source leaving;
    Waiter waiter{
        {story.id, asker, leaving.get_token()}, wants, below(9), expecting<RunView>(check)};
    server_->call([&](Registry& runs) { runs.ask(std::move(waiter)); });
    if (!one_in(10)) return;
    leaving.request_stop();
    unanswered_.erase(questions_);
    abandoned_.insert(questions_);
  }

  void take_cancel(Story& story, const RunStatus& run, const net::Principal& asker) {
    require(asker.kind == Kind::token || asker.is(story.caller), "only its owner cancels a run");
    require(has_ended(run.latest.state), "a run has ended once its cancel has succeeded");
    if (run.latest.state != RunState::cancelled) return;
    note("{} is cancelled", story.name);
    story.cancelled_after = run.earlier.size() + (run.latest.started_at ? 1 : 0);
  }

  void list_runs() {
    const net::Principal asker = some_caller();
    const RunFilter filter{
        one_in(2) ? "flaky" : "",
        one_in(2) ? std::optional(static_cast<RunState>(below(6))) : std::nullopt, 1 + below(50)};
    const auto check = [asker, filter](const auto& answer) {
      const auto* const runs = std::get_if<std::vector<RunStatus>>(&answer);
      if (!runs) return;
      require(runs->size() <= filter.limit, "a listing keeps its limit");
      require(std::ranges::adjacent_find(*runs, std::less_equal(), &RunStatus::id) == runs->end(),
              "a listing is newest first, with each run once");
      for (const RunStatus& run : *runs) {
        require(may_read(asker, run) && filter.admits(run), "a listing has only what it may");
      }
    };
    Listing listing{filter, asker, {}, expecting<std::vector<RunStatus>>(check)};
    server_->call([&](Registry& runs) { runs.list(std::move(listing)); });
  }

  void trouble_an_attached_run() {
    for (const TaskPtr& task : server_->tasks(one_in(2) ? TaskPlace::queued : TaskPlace::running)) {
      if (!task->is_attached) continue;
      if (task->place == TaskPlace::running || one_in(3)) {
        return server_->call([&](Registry& runs) { runs.caller_left(task->id); });
      }
      return server_->hand_back(task, one_in(2) ? core::Fate::postponed : core::Fate::queue_full);
    }
  }

  void pass_time(core::Duration time) {
    clock_.steady += time;
    clock_.wall += std::chrono::ceil<std::chrono::milliseconds>(time);
  }

  void cause_a_fault() {
    switch (below(10)) {
      case 0:
      case 1:
      case 2:
        store_.trouble = static_cast<StoreTrouble>(1 + below(4));
        return note("the store has trouble {}", static_cast<int>(store_.trouble));
      case 3:
        lacks_descriptors_ = true;
        return note("descriptors run out");
      case 4:
        clock_.wall += one_in(3) ? 1h : -1h;
        return note("the wall clock steps");
      case 5:
        return reload(one_in(2));
      case 6:
        note("kill");
        return start_server();
      case 7:
        return stop_in_good_order();
      case 8:
        for (const TaskPtr& task : server_->tasks(TaskPlace::taken)) {
          if (task->is_attached) continue;
          note("a worker is interrupted as it waits for the store");
          task->is_stopped = task->is_cut_short = true;
          return server_->hand_back(task, core::Fate::ran_too_long);
        }
        return;
      default:
        if (!deletes_) return;
        note("the store is deleted");
        store_.delete_file();
        ++files_deleted_;
    }
  }

  void cause_an_event() {
    const std::vector<TaskPtr> running = server_->tasks(TaskPlace::running);
    const std::size_t choice = below(100);
    if (choice < 16) return start_a_run();
    if (choice < 22) return call_a_job();
    if (choice < 38) return ask_about_a_run();
    if (choice < 41) return list_runs();
    if (choice < 43) return trouble_an_attached_run();
    if (choice < 51) return cause_a_fault();
    if (choice < 56) {
      store_.trouble = StoreTrouble::none;
      lacks_descriptors_ = false;
      return note("troubles pass");
    }
    if (choice < 70 || running.empty()) return pass_time(1ms * below(900));
    const TaskPtr& task = running[below(running.size())];
    if (choice < 82) return write_output(task);
    if (choice < 97) return exit_program(task);
    task->is_stopped = true;
    report(task, {RunState::interrupted, "the job ran for timeout_ms"});
  }

  // Lets threads and programs go on, and time pass only when they cannot.
  void settle(core::Duration patience, const std::function<bool()>& is_done,
              std::string_view promise) {
    const core::Instant deadline = clock_.steady + patience;
    for (int moves = 0; moves < 100'000; ++moves) {
      require(broken_in_callback_.empty(), broken_in_callback_);
      if (make_a_move()) continue;
      if (const auto running = server_->tasks(TaskPlace::running); !running.empty()) {
        exit_program(running.front());
        continue;
      }
      if (is_done()) return;
      require(server_->due() <= deadline, promise);
      pass_time(server_->due() - clock_.steady);
    }
    require(false, "the server comes to rest");
  }

  const std::map<std::string, RunRecord>& stored() {
    static const std::map<std::string, RunRecord> kNone;
    return store_.tables() && !store_.is_deleted() ? store_.tables()->runs : kNone;
  }

  // A minute is far longer than every back-off here, and far shorter than a step of the clock.
  void recover_and_finish() {
    note("all is mended");
    store_.trouble = StoreTrouble::none;
    lacks_descriptors_ = false;
    reload(true);
    const auto is_unfinished = [](const auto& run) {
      return !has_ended(run.second.status.latest.state);
    };
    settle(
        60s,
        [&] {
          return unanswered_.empty() && server_->registry().is_idle() &&
                 std::ranges::none_of(stored(), is_unfinished) &&
                 server_->registry().stats().error.empty();
        },
        "every run ends and every waiter is answered, and no wait exceeds its length");
  }

  void check_the_end() {
    std::map<std::string, int> notices;
    for (const auto& [id, run] : stored()) {
      if (run.status.caller.kind != Kind::server) continue;
      const std::string json = store_.tables()->read(id, RunTables::Stream::input);
      ++notices[json.substr(json.find(':') + 2, id.size())];
    }
    for (const auto& [id, run] : stored()) {
      const bool is_owed = run.status.job == "flaky" && run.status.went_wrong();
      require(notices[id] <= (is_owed ? 1 : 0), "only a failure has a notice, and only one");
      require(notices[id] == 1 || !is_owed || is_small_ || removed_.contains("flaky"),
              "a failure has its notice");
      require(run.status.latest.error != kShortage || !run.status.detached,
              "a passing trouble fails no stored run");
      require(removed_.contains(run.status.job) ||
                  run.status.latest.error.find("no longer") == std::string::npos,
              "a run waits for a job that is awaited");
      require(!run.status.detached || run.status.job != "flaky" || !run.status.went_wrong() ||
                  run.status.earlier.size() == kMostRetries || removed_.contains("flaky"),
              "a run that went wrong has had its retries");
    }
    if (is_small_ && store_.tables()) {
      require(store_.tables()->totals().bytes <= 9'000, "the store keeps within max_bytes");
    }
    for (const auto& [name, story] : stories_) {
      if (!story.is_acknowledged || story.file != files_deleted_ || is_small_) continue;
      require(stored().contains(story.id), "an acknowledged run is never lost");
      const RunStatus& run = stored().at(story.id).status;
      require(!story.cancelled_after || run.latest.state == RunState::cancelled,
              "a cancel that succeeded binds");
      if (run.latest.state != RunState::ok) continue;
      require(store_.tables()->read(story.id, RunTables::Stream::output) ==
                  story.outputs.at(run.earlier.size() + 1),
              "a stored result is its last attempt's, whole");
    }
  }

  std::mt19937 random_;
  bool is_small_ = false;  // runs.max_bytes is, so runs are refused and deleted.
  bool deletes_ = false;   // The store's file may be deleted.

  Moment clock_{core::Instant(1000h), WallTime(500'000h)};
  FakeStore store_;
  int files_deleted_ = 0, life_ = 0;
  bool lacks_descriptors_ = false, is_stopping_ = false;
  const std::shared_ptr<IdlePool> pool_ = std::make_shared<IdlePool>();
  std::map<std::string, Placement> placements_;
  std::set<std::string> removed_;  // Jobs that have left the config at some time.

  std::map<std::string, Story> stories_;
  std::map<std::string, std::pair<std::string, std::string>> keys_;  // To an id and a digest.
  std::string last_serial_;
  int questions_ = 0;
  std::set<int> unanswered_, abandoned_;
  std::string broken_in_callback_;

  std::optional<SimulatedServer> server_;
};

}  // namespace

SimulationResult simulate_runs(std::uint32_t seed) {
  RunSimulation simulation(seed);
  try {
    simulation.run();
  } catch (const std::exception& error) {
    return {error.what(), std::move(simulation.trace)};
  }
  return {"", std::move(simulation.trace)};
}

}  // namespace tidepool::service
