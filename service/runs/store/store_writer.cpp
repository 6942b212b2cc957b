#include "service/runs/store/store_writer.h"

#include <algorithm>
#include <utility>

#include "service/runs/store/run_rules.h"
#include "service/runs/store/store_reads.h"

namespace tidepool::service {
namespace {

// On a nearly full disk small writes pass between those that fail, and must not hide them.
constexpr std::chrono::seconds kErrorShownFor{5};

// One part of a transaction.
struct Step {
  Store::Use take;
  std::function<void()> failed;
};

std::vector<RunRecord> window_of(RunTables& tables, const std::string& job,
                                 StoreBatch::Window window) {
  const std::vector<std::string> ids =
      window.with_backing_off
          ? tables.select({.job = job, .state = RunState::queued, .limit = window.most})
          : tables.ready(job, window.most);
  std::vector<RunRecord> records;
  records.reserve(ids.size());
  for (const std::string& id : ids) records.push_back(tables.find(id).value());
  return records;
}

// The output of an interrupted attempt is worth having, but not worth failing for.
LoadedRun load_unsettled(RunTables& tables, const std::string& id) {
  LoadedRun run{tables.find(id).value()};
  if (run.record.status.latest.state != RunState::running) return run;
  try {
    run.output = output_of(tables, run.record);
  } catch (const SpoolError& error) {
    log::warn("run {} has lost its output: {}", id, error.what());
  }
  return run;
}

}  // namespace

template <typename Use>
std::optional<StoreError::Kind> StoreWriter::attempt(const StoreBatch& batch, Use use) {
  StoreError::Kind kind = StoreError::Kind::failed;
  std::string why;
  try {
    use();
    return std::nullopt;
  } catch (const StoreError& error) {
    kind = error.kind;
    why = error.what();
  } catch (const std::exception& error) {
    why = fmt::format("cannot use the run store {}: {}", core::to_utf8(path_), error.what());
  }
  failed_at_ = batch.now.steady;
  if (std::exchange(error_, why) != why) errors_.warn("{}", why);
  return kind;
}

StoreReport StoreWriter::commit(const StoreBatch& batch) {
  if (path_ != batch.settings.path && (path_.empty() || batch.may_move) &&
      store_.move_to(batch.settings.path)) {
    path_ = batch.settings.path;
    is_wanted_ = false;
    error_.clear();
  }
  StoreReport report{.path = path_, .results = std::vector<WriteResult>(batch.writes.size())};
  const auto makes_a_run = [](const RunWrite& write) {
    return write.kind != RunWrite::Kind::update;
  };
  const bool creates =
      is_wanted_ || !batch.ticks.empty() || std::ranges::any_of(batch.writes, makes_a_run);

  std::uint64_t opening = 0;
  const auto failure = attempt(batch, [&] { opening = store_.open(creates); });
  is_wanted_ = creates && failure && failure != StoreError::Kind::unusable;
  report.exists = failure || opening != 0;
  const bool is_new = opening != reported_opening_;
  if (failure) {
    report.has_failures = true;
    for (WriteResult& result : report.results) result.outcome = WriteResult::Outcome::failed;
  } else if (opening == 0) {
    report.contents = {.is_new = is_new};
    report.released_retries = true;
  } else {
    write(batch, report);
    if (attempt(batch, [&] { report.contents = read(batch, is_new); })) report.has_failures = true;
  }
  if (report.contents) reported_opening_ = opening;

  const bool may_clear_error = creates || is_new || batch.now.steady - failed_at_ > kErrorShownFor;
  if (!report.has_failures && may_clear_error && !std::exchange(error_, {}).empty()) {
    log::info("the run store {} can be used again", core::to_utf8(path_));
  }
  report.error = error_;
  return report;
}

void StoreWriter::write(const StoreBatch& batch, StoreReport& report) {
  const std::uint64_t max_bytes = batch.settings.max_bytes;
  std::vector<Step> steps;
  steps.reserve(batch.writes.size());
  for (std::size_t i = 0; i < batch.writes.size(); ++i) {
    steps.push_back({[&, i](RunTables& tables) {
                       report.results[i] = write_run(tables, batch.writes[i], max_bytes);
                     },
                     [&, i] { report.results[i] = {WriteResult::Outcome::failed}; }});
  }
  std::vector<const ScheduleTick*> skipped;
  report.released_retries = true;
  steps.push_back({[&](RunTables& tables) {
                     skipped.clear();
                     for (const std::string& id : batch.retries) release_retry(tables, id);
                     for (const std::string& key : batch.old_schedules) {
                       tables.erase(ScheduleRecord{key});
                     }
                     for (const ScheduleTick& tick : batch.ticks) {
                       if (!tick_schedule(tables, tick, batch.now.wall)) skipped.push_back(&tick);
                     }
                     if (!error_.empty()) tables.touch();
                   },
                   [&] {
                     skipped.clear();
                     report.released_retries = false;
                   }});
  steps.push_back({[&](RunTables& tables) {
                     trim_runs(tables, batch.now.wall - batch.settings.keep, max_bytes);
                   },
                   [] {}});

  const auto failure = attempt(batch, [&] {
    store_.write([&](RunTables& tables) {
      for (const Step& step : steps) step.take(tables);
    });
  });
  if (failure) {
    // One large write must not take the others down with it.
    const bool tries_each = failure == StoreError::Kind::failed;
    for (const Step& step : steps) {
      if (tries_each && !attempt(batch, [&] { store_.write(step.take); })) continue;
      step.failed();
      report.has_failures = true;
    }
  }
  for (const ScheduleTick* tick : skipped) {
    log::warn("job {} has skipped a scheduled run, since the last one is unfinished",
              tick->run.record.status.job);
  }
}

StoreReport::Contents StoreWriter::read(const StoreBatch& batch, bool is_new) {
  StoreReport::Contents contents{.is_new = is_new};
  store_.read(Store::Reader::writer, [&](RunTables& tables) {
    if (is_new) {
      for (std::string& id : tables.select({.limit = 1})) contents.newest_id = std::move(id);
      for (const std::string& id : tables.unsettled()) {
        contents.unsettled.push_back(load_unsettled(tables, id));
      }
    }
    contents.totals = tables.totals();
    contents.jobs = tables.jobs();
    contents.schedules = tables.schedules();
    for (const auto& [job, window] : batch.windows) {
      contents.windows[job] = window_of(tables, job, window);
    }
    for (const std::string& id : batch.fetches) {
      if (auto record = tables.find(id)) contents.fetched[id] = std::move(*record);
    }
    if (const auto oldest = tables.first_to_have_ended()) {
      contents.first_end = oldest->status.latest.ended_at;
    }
  });
  return contents;
}

}  // namespace tidepool::service
