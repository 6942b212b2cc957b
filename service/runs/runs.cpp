#include "service/runs/runs.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "net/secret.h"
#include "service/jobs/job.h"
#include "service/runs/execution.h"
#include "service/runs/pool_launch.h"
#include "service/runs/store/sql_store.h"
#include "service/runs/upload.h"

namespace tidepool::service {
namespace {

// Covers the input and the params without their secrets, so that no secret can be guessed from it.
std::string digest_of(const Submission& run) {
  std::string digest;
  const auto add = [&](std::string_view bytes) {
    digest = net::to_hex(net::sha256(digest.append(bytes)));
  };
  const auto add_all = [&](const Spool& spool) {
    for (std::uint64_t offset = 0; offset < spool.size(); offset += Spool::kSmallBytes) {
      add(spool.read(offset, Spool::kSmallBytes));
    }
  };
  add(run.record.status.params);
  if (run.input.bytes) add_all(*run.input.bytes);
  for (const InputFile& file : run.record.input_files) {
    if (!file.param.empty()) add(file.param);
    add_all(*Spool::open(run.folder->path() / core::path_from_utf8(file.path)));
  }
  return digest;
}

Then<RunView> giving_status(Then<RunStatus> then) {
  return [then = std::move(then)](std::variant<RunView, net::Error> answer) {
    if (auto* const view = std::get_if<RunView>(&answer)) return then(std::move(view->status));
    then(std::get<net::Error>(std::move(answer)));
  };
}

}  // namespace

// The registry with its threads, store and files. Writes, look-ups, listings and file access each
// have their own threads, so that none waits behind another.
class Runs::Parts final : private RegistryHost {
 public:
  explicit Parts(std::string advice) : store_(files, std::move(advice)) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  ~Parts() {
    is_ending_ = true;
    work_for_store_.set();
  }

  // Checks the order, waits for its upload, and passes it on. `then` gets only an error.
  template <typename Value, typename PassOn>
  void submit(RunOrder order, bool detached, Then<Value> then, PassOn pass_on);

  void ask(RunQuery query, Waiter::Wants wants, std::uint64_t offset, Then<RunView> then) {
    query.id = core::to_lower(query.id);
    Waiter waiter{std::move(query), wants, offset, std::move(then)};
    registry.with([&](Registry& runs) { runs.ask(std::move(waiter)); });
  }

  template <typename Value, typename Read>
  void read_from_disk(Then<Value> then, Read read) {
    disk.post([then = std::move(then), read = std::move(read)] {
      try {
        then(read());
      } catch (const std::exception& error) {
        then(net::Error{net::ErrorCode::unavailable, error.what()});
      }
    });
  }

  // Runs::close() empties these first, so their order matters only for joining the threads.
  RunFiles files{disk};
  LockedRegistry registry{*this, config::local_time_zone()};
  TaskThreads disk{"run files", 8};

 private:
  Moment now() override {
    return {core::Clock::now(),
            std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now())};
  }

  std::shared_ptr<RunTask> prepare(const std::string& id,
                                   std::shared_ptr<const Placement> placement,
                                   std::shared_ptr<Attachment> caller) override {
    return launcher_.prepare(id, std::move(placement), std::move(caller));
  }

  std::shared_ptr<RunFolder> folder(const std::string& name, bool may_exist) override {
    return files.folder(name, may_exist);
  }

  // Params that do not fit fail the run when it starts, with the reason.
  ShownParams show(const Placement& job, const std::string& params) override {
    try {
      Invocation invocation = job.job->check({params});
      return {std::move(invocation.shown_params), !invocation.secrets.empty()};
    } catch (const BadParams&) {
      return {.has_secret = true};
    }
  }

  void look_up(Lookup lookup) override {
    lookups_.post([this, lookup = std::move(lookup)] {
      if (lookup.abandoned.stop_requested()) return;
      const LookupResult result = look_up_run(store_, lookup);
      registry.with([&](Registry& runs) { runs.found(lookup, result); });
    });
  }

  void list(Listing listing) override {
    listings_.post([this, listing = std::move(listing)]() mutable {
      answer_listing(store_, std::move(listing));
    });
  }

  void wake() override { work_for_store_.set(); }

  void write_until_ended() {
    os::name_thread("run store");
    while (!is_ending_) {
      try {
        work_for_store_.wait_until(write_one_batch());
      } catch (const std::bad_alloc&) {
        work_for_store_.wait_until(core::Clock::now() + std::chrono::seconds(1));
      }
    }
  }

  // Returns the time at which to look for the next batch.
  core::Instant write_one_batch() {
    std::optional<StoreBatch> batch;
    core::Instant due = core::Instant::min();
    registry.with([&](Registry& runs) {
      batch = runs.next_batch();
      if (!batch) due = runs.next_due();
    });
    if (!batch) return due;
    StoreReport report = writer_.commit(*batch);
    const auto unfinished = report.contents ? report.contents->totals.unfinished_bytes : 0;
    registry.with([&](Registry& runs) {
      runs.committed(*batch, std::move(report));
      files.set_room(runs.settings().max_bytes, unfinished);
    });
    return due;
  }

  SqlStore store_;
  StoreWriter writer_{store_};
  PoolLauncher launcher_{registry, disk};
  TaskThreads lookups_{"run lookups", 1}, listings_{"run listings", 1};
  os::Event work_for_store_;
  std::atomic<bool> is_ending_{false};
  os::Thread store_thread_{[this] { write_until_ended(); }};
};

template <typename Value, typename PassOn>
void Runs::Parts::submit(RunOrder order, bool detached, Then<Value> then, PassOn pass_on) {
  order.job = core::to_lower(order.job);
  Submission run{.placement = registry.read(
                     [&](const Registry& runs) { return runs.placement_of(order.job); }),
                 .record = {.status = {.job = order.job,
                                       .caller = {order.caller.kind, std::move(order.caller.name)},
                                       .peer = std::move(order.peer)},
                            .event = std::move(order.event),
                            .hint = std::move(order.hint),
                            .idempotency_key = std::move(order.idempotency_key)},
                 .input = {std::move(order.params)},
                 .repeats_failure = order.repeats_failure};
  if (!run.placement) return then(net::Error{net::ErrorCode::not_found, "there is no such job"});

  const auto check = [this, pass_on](Submission& whole, Then<Value>& answer) {
    Job& job = *whole.placement->job;
    try {
      Invocation invocation =
          job.check(arguments_of(whole.record, whole.input.params, whole.folder.get()));
      whole.record.status.params = std::move(invocation.shown_params);
      whole.record.has_secret = !invocation.secrets.empty();
      if (!whole.record.idempotency_key.empty()) whole.record.digest = digest_of(whole);
    } catch (const BadParams& error) {
      job.record()->refused();
      return answer(net::Error{net::ErrorCode::bad_request, error.what(), error.param});
    } catch (const SpoolError& error) {
      return answer(net::Error{error.code, error.what()});
    }
    registry.with([&](Registry& runs) { pass_on(runs, std::move(whole), std::move(answer)); });
  };
  if (!order.upload) {
    if (!order.input.empty()) run.input.bytes = std::make_shared<Spool>(std::move(order.input));
    return check(run, then);
  }

  const Upload& upload = *order.upload;
  order.upload->finish(detached, [&upload, check, run = std::move(run),
                                  then = std::move(then)](const Upload::Content& content) mutable {
    if (const auto error = upload.error()) return then(*error);
    if (content.input->is_in_memory()) run.input.bytes = content.input;
    if (!content.files.empty()) {
      run.folder = content.folder;
      run.record.folder = core::to_utf8(content.folder->path().filename());
      run.record.input_files = content.files;
    }
    check(run, then);
  });
}

Runs::Runs(std::string advice) : parts_(std::make_unique<Parts>(std::move(advice))) {}

Runs::~Runs() = default;

std::shared_ptr<Upload> Runs::begin_upload(const std::string& job) {
  const std::string name = core::to_lower(job);
  std::string folder;
  bool has_own_limit = false;
  parts_->registry.with([&](Registry& runs) {
    folder = runs.new_id();
    const auto placement = runs.placement_of(name);
    has_own_limit = placement && placement->settings->max_input_bytes;
  });
  const auto count_refusal = [parts = parts_.get(), name] {
    parts->registry.with([&](Registry& runs) { runs.count_refusal_for_room(name); });
  };
  return std::make_shared<Upload>(parts_->files.folder(std::move(folder), false),
                                  has_own_limit ? 0 : std::numeric_limits<std::uint64_t>::max(),
                                  parts_->disk, count_refusal);
}

void Runs::call(RunOrder order, std::shared_ptr<Attachment> caller, Then<RunView> then) {
  parts_->submit(
      std::move(order), false, std::move(then),
      [caller = std::move(caller)](Registry& runs, Submission run, Then<RunView> answer) {
        runs.call(std::move(run), caller, std::move(answer));
      });
}

void Runs::start(RunOrder order, Then<RunStatus> then) {
  parts_->submit(std::move(order), true, std::move(then),
                 [](Registry& runs, Submission run, Then<RunStatus> answer) {
                   runs.start(std::move(run), std::move(answer));
                 });
}

void Runs::count_refusal(const std::string& job, net::ErrorCode code) {
  const auto placement = parts_->registry.read(
      [&](const Registry& runs) { return runs.placement_of(core::to_lower(job)); });
  if (placement) placement->pool->count_unrun(net::meaning_of(code).counted_as, 1);
}

void Runs::status(RunQuery query, Then<RunStatus> then) {
  parts_->ask(std::move(query), Waiter::Wants::status, 0, giving_status(std::move(then)));
}

void Runs::view(RunQuery query, Then<RunView> then) {
  parts_->ask(std::move(query), Waiter::Wants::view, 0, std::move(then));
}

void Runs::follow(RunQuery query, std::uint64_t offset, Then<RunView> then) {
  parts_->ask(std::move(query), Waiter::Wants::output, offset, std::move(then));
}

void Runs::result(RunQuery query, Then<RunView> then) {
  parts_->ask(std::move(query), Waiter::Wants::end, 0, std::move(then));
}

void Runs::cancel(RunQuery query, Then<RunStatus> then) {
  parts_->ask(std::move(query), Waiter::Wants::cancel, 0, giving_status(std::move(then)));
}

void Runs::list(RunFilter filter, net::Principal asker, std::stop_token abandoned,
                Then<std::vector<RunStatus>> then) {
  filter.job = core::to_lower(filter.job);
  Listing listing{std::move(filter), std::move(asker), std::move(abandoned), std::move(then)};
  parts_->registry.with([&](Registry& runs) { runs.list(std::move(listing)); });
}

void Runs::open_file(RunQuery query, std::string name, Then<std::shared_ptr<const Spool>> then) {
  const auto open = [&parts = *parts_, name = std::move(name),
                     then = std::move(then)](const std::variant<RunView, net::Error>& answer) {
    const auto* const run = std::get_if<RunView>(&answer);
    if (!run) return then(std::get<net::Error>(answer));
    if (std::ranges::count(run->status.files, name, &ResultFile::name) == 0) {
      return then(net::Error{net::ErrorCode::not_found, "this run has no file of that name"});
    }
    parts.read_from_disk(then,
                         [out = parts.files.path_of(run->folder) / RunFolder::kResults, name] {
                           return std::shared_ptr<const Spool>(open_within(out, name));
                         });
  };
  parts_->ask(std::move(query), Waiter::Wants::status, 0, open);
}

void Runs::read(std::shared_ptr<const Spool> spool, std::uint64_t offset, std::size_t most,
                Then<std::string> then) {
  if (auto bytes = spool->read_from_memory(offset, most)) return then(std::move(*bytes));
  parts_->read_from_disk(std::move(then), [spool = std::move(spool), offset, most] {
    return spool->read(offset, most);
  });
}

StoreStats Runs::stats() const { return parts_->registry.read(std::mem_fn(&Registry::stats)); }

std::vector<ScheduleStats> Runs::schedules(const std::string& job) const {
  return parts_->registry.read([&](const Registry& runs) { return runs.schedules(job); });
}

void Runs::describe(std::vector<JobStats>& jobs) const {
  parts_->registry.with([&](Registry& runs) { runs.describe(jobs); });
}

void Runs::expect(const RunSetup& setup) {
  if (!parts_->files.has_place()) {
    parts_->files.move_beside(setup.store.path);
    parts_->files.set_room(setup.store.max_bytes, 0);
  }
  parts_->registry.with([&](Registry& runs) { runs.expect(setup); });
}

void Runs::adopt(RunSetup setup) {
  parts_->registry.with([&](Registry& runs) { runs.adopt(std::move(setup)); });
}

void Runs::set_paused(bool paused) {
  parts_->registry.with([paused](Registry& runs) { runs.set_paused(paused); });
}

void Runs::stop_starting() { parts_->registry.with(std::mem_fn(&Registry::stop_starting)); }

bool Runs::wait_until_idle(core::Instant deadline) {
  return parts_->registry.wait_until(deadline, std::mem_fn(&Registry::is_idle));
}

core::Duration Runs::longest_grace() const {
  return parts_->registry.read(std::mem_fn(&Registry::longest_grace));
}

void Runs::kill_programs() { parts_->registry.with(std::mem_fn(&Registry::kill_programs)); }

void Runs::close() {
  stop_starting();
  const auto is_quiet = [](const Registry& runs) { return !runs.is_busy(); };
  bool is_closed = false;
  while (!is_closed) {
    kill_programs();
    parts_->registry.wait_until(core::Clock::now() + std::chrono::milliseconds(100), is_quiet);
    parts_->registry.with([&](Registry& runs) {
      is_closed = is_quiet(runs);
      if (is_closed) runs.let_go();
    });
  }
  parts_->registry.wait_until(core::Instant::max(), [](const Registry&) { return true; });
}

}  // namespace tidepool::service
