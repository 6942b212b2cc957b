#include "service/runs/store/run_rules.h"

#include <algorithm>
#include <utility>

#include "core/format.h"

namespace tidepool::service {
namespace {

using Outcome = WriteResult::Outcome;
using OutputPlace = RunRecord::OutputPlace;
using Stream = RunTables::Stream;

// About what a row and its entries in the indexes take.
constexpr std::uint64_t kRunOverhead = 512, kRowOverhead = 64;

// So that a large trim holds up nobody.
constexpr int kMostDeletions = 500;
constexpr std::uint64_t kMostDeletedBytes = 16 << 20;

std::string all_of(const Spool& spool, std::uint64_t from = 0) {
  return spool.read(from, static_cast<std::size_t>(spool.size()));
}

// What a run counts toward runs.max_bytes, apart from its output and result files.
std::uint64_t own_bytes_of(const RunRecord& record) {
  const RunStatus& status = record.status;
  std::uint64_t bytes = record.request_bytes + status.latest.error.size();
  for (const Attempt& attempt : status.earlier) bytes += kRowOverhead + attempt.error.size();
  if (has_ended(status.latest.state)) return bytes;
  for (const InputFile& file : record.input_files) bytes += file.size;
  return bytes;
}

std::optional<ScheduleRecord> schedule_with(RunTables& tables, const std::string& key) {
  for (ScheduleRecord& schedule : tables.schedules()) {
    if (schedule.key == key) return std::move(schedule);
  }
  return std::nullopt;
}

void note_in_schedule(RunTables& tables, const RunRecord& record) {
  const RunStatus& run = record.status;
  auto schedule = record.schedule.empty() ? std::nullopt : schedule_with(tables, record.schedule);
  if (!schedule || schedule->last_run != run.id) return;
  schedule->last_state = run.latest.state;
  if (run.latest.state == RunState::ok) schedule->last_success = run.latest.ended_at;
  if (run.latest.state == RunState::ok || run.went_wrong()) schedule->is_failing = run.went_wrong();
  tables.put(*schedule);
}

RunRecord sized(RunRecord record, const RunInput& input) {
  record.request_bytes = request_bytes_of(record, input);
  record.bytes = own_bytes_of(record);
  return record;
}

void add(RunTables& tables, const RunRecord& record, const RunInput& input) {
  tables.put(sized(record, input));
  tables.append(record.status.id, Stream::params, input.params);
  if (input.bytes) tables.append(record.status.id, Stream::input, all_of(*input.bytes));
}

bool is_same_request(RunTables& tables, const RunRecord& first, const RunWrite& write) {
  if (!first.digest.empty()) return first.digest == write.record.digest;
  return tables.read(first.status.id, Stream::params) == write.input.params &&
         (!write.input.bytes ||
          tables.read(first.status.id, Stream::input) == all_of(*write.input.bytes));
}

WriteResult add_unless_repeated(RunTables& tables, const RunWrite& write, std::uint64_t max_bytes) {
  auto first =
      write.record.idempotency_key.empty() ? std::nullopt : tables.find_by_key(write.record);
  if (first) {
    if (!is_same_request(tables, *first, write)) return {Outcome::conflict};
    const RunState state = first->status.latest.state;
    const bool runs_again = write.repeats_failure && has_ended(state) && state != RunState::ok;
    if (!runs_again) return {Outcome::repeat, std::move(first->status)};
  }
  if (tables.totals().unfinished_bytes + sized(write.record, write.input).bytes > max_bytes) {
    return {Outcome::no_room};
  }
  if (first) {
    first->idempotency_key.clear();
    tables.put(*first);
  }
  add(tables, write.record, write.input);
  return {Outcome::saved};
}

// Results may push older runs out of the store, unless they take more than half of max_bytes.
bool has_room(RunTables& tables, const std::optional<RunRecord>& old, std::uint64_t own,
              std::uint64_t results, std::uint64_t max_bytes) {
  StoreTotals others = tables.totals();
  if (old) others.bytes -= old->bytes;
  if (old && !has_ended(old->status.latest.state)) others.unfinished_bytes -= old->bytes;
  return results == 0 || others.bytes + own + results <= max_bytes ||
         (results <= max_bytes / 2 && others.unfinished_bytes + own + results <= max_bytes);
}

void replace(RunTables& tables, const std::string& id, Stream stream, std::string_view bytes) {
  tables.clear(id, stream);
  tables.append(id, stream, bytes);
}

WriteResult update(RunTables& tables, const RunWrite& write, std::uint64_t max_bytes) {
  const std::string& id = write.record.status.id;
  const auto old = tables.find(id);
  if (!old && write.kind != RunWrite::Kind::history) return {Outcome::missing};

  RunRecord record = write.record;
  RunStatus& status = record.status;
  const bool ended = has_ended(status.latest.state);
  if (old) record.idempotency_key = old->idempotency_key;  // A later run may have taken it.
  record.request_bytes = old ? old->request_bytes : request_bytes_of(record, {});
  const std::string output_end = ended && status.went_wrong() ? write.output.end : "";
  record.bytes = own_bytes_of(record) + write.output.errors.size() + output_end.size();

  // A file that is still growing is counted by its folder.
  const Spool* const output = write.output.bytes.get();
  const bool is_file = output && !output->is_in_memory();
  std::uint64_t results = output && (ended || !is_file) ? output->size() : 0;
  for (const ResultFile& file : status.files) results += kRowOverhead + file.size;
  std::string problem = output ? output->problem() : "";
  if (problem.empty() && !has_room(tables, old, record.bytes, results, max_bytes)) {
    problem = fmt::format("it does not fit in runs.max_bytes ({})", max_bytes);
  }
  record.output_place = is_file && problem.empty() ? OutputPlace::file : OutputPlace::store;
  if (problem.empty()) {
    record.bytes += results;
  } else if (ended) {
    record.output_place = OutputPlace::lost;
    status.files.clear();
    status.latest.error += fmt::format("{}its output of {} bytes could not be kept: {}",
                                       status.latest.error.empty() ? "" : "; ", results, problem);
  }
  tables.put(record);

  const bool is_next_attempt = old && old->status.earlier.size() != status.earlier.size();
  if (is_next_attempt) tables.erase_results(*old);
  const bool holds_output = output && !is_file && problem.empty();
  if (is_next_attempt || !holds_output) tables.clear(id, Stream::output);
  if (holds_output) {
    const auto more = output->read_from_memory(tables.size(id, Stream::output), Spool::kSmallBytes);
    tables.append(id, Stream::output, more.value_or(""));
  }
  replace(tables, id, Stream::errors, write.output.errors);
  if (!output_end.empty()) replace(tables, id, Stream::output_end, output_end);
  if (ended && record.has_secret) tables.shred(id, Stream::params);
  note_in_schedule(tables, record);
  if (write.notice) add(tables, write.notice->record, write.notice->input);

  WriteResult result{
      .outcome = Outcome::saved,
      .has_output = problem.empty(),
      .has_files = record.output_place == OutputPlace::file || !status.files.empty()};
  if (write.reads_input) {
    result.input = {tables.read(id, Stream::params),
                    std::make_shared<Spool>(tables.read(id, Stream::input))};
  }
  return result;
}

}  // namespace

std::uint64_t request_bytes_of(const RunRecord& record, const RunInput& input) {
  return kRunOverhead + input.params.size() + record.status.params.size() +
         (input.bytes ? input.bytes->size() : 0) + record.event.size() +
         2 * record.idempotency_key.size();
}

WriteResult write_run(RunTables& tables, const RunWrite& write, std::uint64_t max_bytes) {
  return write.kind == RunWrite::Kind::add ? add_unless_repeated(tables, write, max_bytes)
                                           : update(tables, write, max_bytes);
}

void release_retry(RunTables& tables, const std::string& id) {
  auto record = tables.find(id);
  if (!record || !record->status.retry_at) return;
  record->status.retry_at.reset();
  tables.put(*record);
}

bool tick_schedule(RunTables& tables, const ScheduleTick& tick, WallTime now) {
  ScheduleRecord schedule =
      schedule_with(tables, tick.key).value_or(ScheduleRecord{tick.key, tick.since});
  const bool is_owed = tick.due && schedule.settled_until < *tick.due;
  const bool skips = is_owed && schedule.last_state && !has_ended(*schedule.last_state);
  if (is_owed) schedule.settled_until = now;
  if (skips) {
    schedule.last_skipped = tick.due;
  } else if (is_owed) {
    add(tables, tick.run.record, tick.run.input);
    schedule.last_run = tick.run.record.status.id;
    schedule.last_state = RunState::queued;
    schedule.last_due = tick.due;
  }
  tables.put(schedule);
  return !skips;
}

void trim_runs(RunTables& tables, WallTime ended_by, std::uint64_t max_bytes) {
  std::uint64_t deleted_bytes = 0;
  for (int deleted = 0; deleted < kMostDeletions && deleted_bytes < kMostDeletedBytes; ++deleted) {
    const auto oldest = tables.first_to_have_ended();
    if (!oldest) return;
    if (oldest->status.latest.ended_at > ended_by && tables.totals().bytes <= max_bytes) return;
    tables.erase(*oldest);
    deleted_bytes += oldest->bytes;
  }
}

}  // namespace tidepool::service
