#include "service/runs/store/sql_tables.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "core/url.h"
#include "net/key.h"
#include "service/runs/store/run_rules.h"

namespace tidepool::service {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputFile, param, path, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ResultFile, name, size)

namespace {

constexpr std::size_t kPieceBytes = 1 << 20;

constexpr const char* kOfRun =
    " FROM pieces WHERE run = (SELECT number FROM runs WHERE id = ?1) "
    "AND stream = ?2";

std::string select_run(std::string_view rest) {
  return std::string(
             "SELECT state, started_at, ended_at, exit_code, error, id, job, caller, peer, "
             "queued_at, retry_at, retried, number, event, idempotency_key, bytes, caller_kind, "
             "detached, answer_status, request_bytes, folder, params, details FROM runs ")
      .append(rest);
}

[[noreturn]] void fail_as_damaged(const std::string& why) {
  throw StoreError(StoreError::Kind::unusable, "it is damaged (" + why + ")");
}

Attempt attempt_in(const Rows& row) {
  const auto state = run_state_named(row.bytes(0));
  if (!state) fail_as_damaged("a run has no state");
  return {*state, row.time(1), row.time(2),
          row.is_null(3) ? std::nullopt : std::optional(row.number(3)), row.text(4)};
}

std::vector<std::string> texts_in(Rows rows) {
  std::vector<std::string> texts;
  while (rows.next()) texts.push_back(rows.text(0));
  return texts;
}

template <typename Number>
std::int64_t number_of(Number number) {
  return static_cast<std::int64_t>(number);
}

// The fields that no query looks at, and that few runs have.
template <typename Record, typename Visit>
void visit_details(Record& record, Visit visit) {
  visit("hint", record.hint);
  visit("digest", record.digest);
  visit("schedule", record.schedule);
  visit("input_files", record.input_files);
  visit("has_secret", record.has_secret);
  visit("retries", record.retries);
  visit("on_failure", record.on_failure);
  visit("reply", record.reply);
  visit("output_place", record.output_place);
  visit("output_is_json", record.status.output_is_json);
  visit("files", record.status.files);
}

std::string details_of(const RunRecord& record) {
  nlohmann::json details;
  visit_details(record, [&]<typename Value>(const char* name, const Value& value) {
    if (nlohmann::json json = value; json != nlohmann::json(Value{}))
      details[name] = std::move(json);
  });
  return details.is_null() ? "" : details.dump();
}

void read_details(std::string_view text, RunRecord& record) {
  if (text.empty()) return;
  try {
    const auto details = nlohmann::json::parse(text);
    visit_details(record, [&](const char* name, auto& value) {
      if (details.contains(name)) details[name].get_to(value);
    });
  } catch (const nlohmann::json::exception&) {
    fail_as_damaged("a run's details cannot be read");
  }
}

}  // namespace

StoreTotals SqlTables::totals() {
  Rows row = database_.query("SELECT runs, queued, bytes, unfinished_bytes FROM totals");
  row.next();
  return {row.size(0), row.size(1), row.size(2), row.size(3)};
}

std::map<std::string, JobTotals> SqlTables::jobs() {
  std::map<std::string, JobTotals> jobs;
  Rows rows = database_.query("SELECT name, queued, ready, last_state, last_end FROM jobs");
  while (rows.next()) {
    jobs[rows.text(0)] = {rows.size(1), rows.size(2), run_state_named(rows.bytes(3)), rows.time(4)};
  }
  return jobs;
}

std::optional<RunRecord> SqlTables::record_in(Rows row) {
  if (!row.next()) return std::nullopt;
  RunRecord record{
      .status = {.id = row.text(5),
                 .job = row.text(6),
                 .caller = {static_cast<net::Principal::Kind>(row.number(16)), row.text(7)},
                 .peer = row.text(8),
                 .detached = row.number(17) != 0,
                 .queued_at = row.time(9).value_or(WallTime()),
                 .latest = attempt_in(row),
                 .retry_at = row.time(10),
                 .params = row.text(21),
                 .answer_status = static_cast<int>(row.number(18))},
      .event = row.text(13),
      .idempotency_key = row.text(14),
      .folder = row.text(20),
      .request_bytes = row.size(19),
      .bytes = row.size(15)};
  read_details(row.bytes(22), record);
  if (row.is_null(16)) complete_format_1(record);
  if (row.number(11) == 0) return record;
  Rows earlier = database_.query(
      "SELECT state, started_at, ended_at, exit_code, error FROM earlier_attempts WHERE run = ? "
      "ORDER BY attempt",
      row.number(12));
  while (earlier.next()) record.status.earlier.push_back(attempt_in(earlier));
  return record;
}

void SqlTables::complete_format_1(RunRecord& record) {
  using Kind = net::Principal::Kind;
  RunStatus& status = record.status;
  const std::string& name = status.caller.name;
  status.caller.kind = name.empty()                 ? Kind::anonymous
                       : name == net::Key::kWebhook ? Kind::webhook
                                                    : Kind::key;
  const std::string query = read(status.id, Stream::params);
  record.request_bytes = request_bytes_of(record, {query}) + size(status.id, Stream::input);
  auto params = nlohmann::json::object();
  for (std::string_view rest = query; const auto field = core::take_query_field(rest);) {
    params[core::to_lower(field->name)] = field->has_value ? field->value : "true";
  }
  status.params = params.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<RunRecord> SqlTables::find(const std::string& id) {
  static const std::string kSql = select_run("WHERE id = ?");
  return record_in(database_.query(kSql, id));
}

std::optional<RunRecord> SqlTables::find_by_key(const RunRecord& like) {
  return record_in(database_.query(
      select_run("INDEXED BY by_key WHERE caller = ? AND job = ? AND idempotency_key = ?"),
      like.status.caller.name, like.status.job, like.idempotency_key));
}

std::optional<RunRecord> SqlTables::first_to_have_ended() {
  return record_in(
      database_.query(select_run("WHERE ended_at IS NOT NULL ORDER BY ended_at LIMIT 1")));
}

bool SqlTables::has_folder(const std::string& name) {
  return database_.number("SELECT 1 FROM runs WHERE id = ?1 OR folder = ?1", name) != 0;
}

// INDEXED BY makes it an error, and not a slow scan, if the index does not fit.
std::vector<std::string> SqlTables::select(const Selection& selection) {
  std::string index, conditions = "id < ?1";
  const auto narrow = [&](std::string_view column, const std::string& condition) {
    index.append(index.empty() ? "INDEXED BY by_" : "_and_").append(column);
    conditions += " AND " + condition;
  };
  if (selection.caller) {
    narrow("caller", "caller = ?2 AND caller != '' AND coalesce(caller_kind, ?3) = ?3");
  }
  if (!selection.job.empty()) narrow("job", "job = ?4");
  if (selection.state) narrow("state", fmt::format("state = '{}'", name_of(*selection.state)));
  const std::string before = selection.before.empty() ? "~" : selection.before;
  const net::Principal caller = selection.caller.value_or(net::Principal());
  return texts_in(database_.query(
      fmt::format("SELECT id FROM runs {} WHERE {} ORDER BY id DESC LIMIT ?5", index, conditions),
      before, caller.name, number_of(caller.kind), selection.job, number_of(selection.limit)));
}

std::vector<std::string> SqlTables::ready(const std::string& job, std::size_t most) {
  return texts_in(
      database_.query("SELECT id FROM runs INDEXED BY ready WHERE job = ? AND state = 'queued' AND "
                      "retry_at IS NULL ORDER BY id LIMIT ?",
                      job, number_of(most)));
}

std::vector<std::string> SqlTables::unsettled() {
  return texts_in(
      database_.query("SELECT id FROM runs WHERE state = 'running' UNION ALL "
                      "SELECT id FROM runs INDEXED BY backing_off WHERE retry_at IS NOT NULL"));
}

void SqlTables::put(const RunRecord& record) {
  const RunStatus& run = record.status;
  const Attempt& latest = run.latest;
  const bool had_ended =
      has_ended(latest.state) &&
      database_.number("SELECT ended_at IS NOT NULL FROM runs WHERE id = ?", run.id) != 0;
  database_.change(
      "INSERT INTO runs (id, job, caller, caller_kind, peer, event, queued_at, detached, folder, "
      "idempotency_key, state, started_at, ended_at, exit_code, error, retried, retry_at, bytes, "
      "request_bytes, answer_status, params, details) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, nullif(?9, ''), nullif(?10, ''), ?11, ?12, ?13, "
      "?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, ?22) "
      "ON CONFLICT (id) DO UPDATE SET caller_kind = ?4, idempotency_key = nullif(?10, ''), "
      "state = ?11, started_at = ?12, ended_at = ?13, exit_code = ?14, error = ?15, retried = ?16, "
      "retry_at = ?17, bytes = ?18, request_bytes = ?19, answer_status = ?20, params = ?21, "
      "details = ?22",
      run.id, run.job, run.caller.name, number_of(run.caller.kind), run.peer, record.event,
      run.queued_at, number_of(run.detached), record.folder, record.idempotency_key,
      name_of(latest.state), latest.started_at, latest.ended_at, latest.exit_code, latest.error,
      number_of(run.earlier.size()), run.retry_at, record.bytes, record.request_bytes,
      number_of(run.answer_status), run.params, details_of(record));
  if (!run.earlier.empty()) {
    // Each is put while it is the last, since a run waits on disk between its attempts.
    const Attempt& last = run.earlier.back();
    database_.change(
        "INSERT OR IGNORE INTO earlier_attempts SELECT number, retried, ?, ?, ?, ?, ? FROM runs "
        "WHERE id = ?",
        name_of(last.state), last.started_at, last.ended_at, last.exit_code, last.error, run.id);
  }
  if (has_ended(latest.state) && !had_ended && latest.state != RunState::cancelled) {
    database_.change("UPDATE jobs SET last_state = ?, last_end = ? WHERE name = ?",
                     name_of(run.went_wrong() ? latest.state : RunState::ok), latest.ended_at,
                     run.job);
  }
}

void SqlTables::erase(const RunRecord& record) {
  database_.change("DELETE FROM runs WHERE id = ?", record.status.id);
  after_commit_.has_erased = true;
  if (record.output_place == RunRecord::OutputPlace::file || !record.status.files.empty() ||
      !record.input_files.empty()) {
    after_commit_.erased_folders.push_back(record.folder_name());
  }
}

std::uint64_t SqlTables::size(const std::string& id, Stream stream) {
  static const std::string kSql = std::string("SELECT sum(length(bytes))") + kOfRun;
  return static_cast<std::uint64_t>(database_.number(kSql, id, number_of(stream)));
}

std::string SqlTables::read(const std::string& id, Stream stream) {
  static const std::string kSql = std::string("SELECT bytes") + kOfRun + " ORDER BY start";
  Rows pieces = database_.query(kSql, id, number_of(stream));
  std::string bytes;
  while (pieces.next()) bytes += pieces.bytes(0);
  return bytes;
}

void SqlTables::append(const std::string& id, Stream stream, std::string_view bytes) {
  const std::uint64_t start = bytes.empty() ? 0 : size(id, stream);
  for (std::size_t done = 0; done < bytes.size(); done += kPieceBytes) {
    database_.change("INSERT INTO pieces SELECT number, ?, ?, ? FROM runs WHERE id = ?",
                     number_of(stream), std::uint64_t{start + done},
                     Blob{bytes.substr(done, kPieceBytes)}, id);
  }
}

void SqlTables::clear(const std::string& id, Stream stream) {
  static const std::string kSql = std::string("DELETE") + kOfRun;
  database_.change(kSql, id, number_of(stream));
}

void SqlTables::shred(const std::string& id, Stream stream) {
  clear(id, stream);
  after_commit_.has_shredded = true;
}

std::shared_ptr<Spool> SqlTables::open(const RunRecord& record, const std::string& path) {
  return open_within(files_.path_of(record.folder_name()), path);
}

void SqlTables::erase_results(const RunRecord& record) {
  const std::filesystem::path folder = files_.path_of(record.folder_name());
  after_commit_.erased_results.push_back(folder / RunFolder::kResults);
  after_commit_.erased_results.push_back(folder /
                                         RunFolder::output_of(record.status.earlier.size() + 1));
}

std::vector<ScheduleRecord> SqlTables::schedules() {
  std::vector<ScheduleRecord> schedules;
  Rows rows = database_.query(
      "SELECT key, settled_until, last_run, last_state, last_due, last_success, last_skipped, "
      "is_failing FROM schedules");
  while (rows.next()) {
    schedules.push_back({rows.text(0), rows.time(1).value_or(WallTime()), rows.text(2),
                         run_state_named(rows.bytes(3)), rows.time(4), rows.time(5), rows.time(6),
                         rows.number(7) != 0});
  }
  return schedules;
}

void SqlTables::put(const ScheduleRecord& schedule) {
  database_.change("REPLACE INTO schedules VALUES (?, ?, ?, nullif(?, ''), ?, ?, ?, ?)",
                   schedule.key, schedule.settled_until, schedule.last_run,
                   schedule.last_state ? name_of(*schedule.last_state) : "", schedule.last_due,
                   schedule.last_success, schedule.last_skipped, number_of(schedule.is_failing));
}

void SqlTables::erase(const ScheduleRecord& schedule) {
  database_.change("DELETE FROM schedules WHERE key = ?", schedule.key);
}

void SqlTables::touch() {
  database_.execute(
      fmt::format("PRAGMA user_version = {}", database_.number("PRAGMA user_version")));
}

}  // namespace tidepool::service
