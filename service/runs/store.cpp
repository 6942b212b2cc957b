#include "service/runs/store.h"

#include <algorithm>

namespace tidepool::service {
namespace {

// About what a run's row and its entries in the indexes take.
constexpr std::uint64_t kRunOverhead = 512;
constexpr std::size_t kPieceBytes = 1 << 20;

// So that a large trim holds up nobody.
constexpr int kMostDeletions = 500;
constexpr std::int64_t kSparePages = 1024;

std::string select_runs(std::string_view error, std::string_view rest) {
  return std::string("SELECT state, started_at, ended_at, exit_code, ")
      .append(error)
      .append(", id, job, caller, peer, queued_at, retry_at, retried, number FROM runs ")
      .append(rest);
}

Attempt attempt_in(const Rows& row) {
  const auto state = run_state_named(row.bytes(0));
  if (!state) throw StoreError(StoreError::Kind::unusable, "it is damaged (a run has no state)");
  return {*state, row.time(1), row.time(2),
          row.is_null(3) ? std::nullopt : std::optional(row.number(3)), row.text(4)};
}

std::vector<std::string> texts_in(Rows rows) {
  std::vector<std::string> texts;
  while (rows.next()) texts.push_back(rows.text(0));
  return texts;
}

std::optional<WallTime> time_in(Rows rows) { return rows.next() ? rows.time(0) : std::nullopt; }

std::int64_t number_of(Store::Stream stream) { return static_cast<std::int64_t>(stream); }

}  // namespace

std::uint64_t Store::size_of(const RunOrder& order) {
  return kRunOverhead + order.params.size() + order.input.size() + order.event.size() +
         2 * order.idempotency_key.size();
}

StoreTotals Store::totals() {
  Rows row = database_.query("SELECT runs, queued, bytes, unfinished_bytes FROM totals");
  row.next();
  return {row.size(0), row.size(1), row.size(2), row.size(3)};
}

RunStatus Store::status_in(const Rows& row) {
  RunStatus run{.id = row.text(5),
                .job = row.text(6),
                .caller = row.text(7),
                .peer = row.text(8),
                .detached = true,
                .queued_at = row.time(9).value_or(WallTime()),
                .latest = attempt_in(row),
                .retry_at = row.time(10)};
  if (row.number(11) == 0) return run;
  Rows earlier = database_.query(
      "SELECT state, started_at, ended_at, exit_code, error FROM earlier_attempts WHERE run = ? "
      "ORDER BY attempt",
      row.number(12));
  while (earlier.next()) run.earlier.push_back(attempt_in(earlier));
  return run;
}

std::optional<RunStatus> Store::find(const std::string& id) {
  Rows row = database_.query(select_runs("error", "WHERE id = ?"), id);
  return row.next() ? std::optional(status_in(row)) : std::nullopt;
}

std::optional<RunStatus> Store::find_repeat_of(const RunOrder& order) {
  if (order.idempotency_key.empty()) return std::nullopt;
  Rows row =
      database_.query(select_runs("error", "WHERE caller = ? AND job = ? AND idempotency_key = ?"),
                      order.caller, order.job, order.idempotency_key);
  return row.next() ? std::optional(status_in(row)) : std::nullopt;
}

std::vector<RunStatus> Store::list(const RunFilter& filter, const std::string& caller) {
  std::string conditions = "WHERE id < ?1";
  if (!filter.job.empty()) conditions += " AND job = ?2";
  if (filter.state) conditions += " AND state = '" + std::string(name_of(*filter.state)) + "'";
  if (!caller.empty()) conditions += " AND caller = ?3 AND caller != ''";
  const std::string before = filter.before.empty() ? "~" : filter.before;
  Rows rows = database_.query(
      select_runs("substr(error, 1, 1000)", conditions + " ORDER BY id DESC LIMIT ?4"), before,
      filter.job, caller, std::uint64_t{filter.limit});
  std::vector<RunStatus> runs;
  while (rows.next()) runs.push_back(status_in(rows));
  return runs;
}

std::string Store::read(const std::string& id, Stream stream, std::uint64_t offset,
                        std::uint64_t most) {
  const std::int64_t run = database_.number("SELECT number FROM runs WHERE id = ?", id);
  Rows pieces = database_.query(
      "SELECT start, bytes FROM pieces WHERE run = ?1 AND stream = ?2 AND start >= "
      "(SELECT max(start) FROM pieces WHERE run = ?1 AND stream = ?2 AND start <= ?3) "
      "ORDER BY start",
      run, number_of(stream), offset);
  std::string bytes;
  while (bytes.size() < most && pieces.next()) {
    const std::string_view piece = pieces.bytes(1);
    const std::uint64_t skipped = offset - std::min(offset, pieces.size(0));
    if (skipped < piece.size()) bytes += piece.substr(skipped, most - bytes.size());
  }
  return bytes;
}

std::string Store::event_of(const std::string& id) {
  Rows row = database_.query("SELECT event FROM runs WHERE id = ?", id);
  return row.next() ? row.text(0) : "";
}

std::string Store::newest_id() {
  Rows row = database_.query("SELECT max(id) FROM runs");
  return row.next() ? row.text(0) : "";
}

std::vector<std::string> Store::running() {
  return texts_in(database_.query("SELECT id FROM runs WHERE state = 'running'"));
}

// One look in the index for each job, where DISTINCT may read all of it.
std::vector<std::string> Store::jobs() {
  return texts_in(database_.query(
      "WITH RECURSIVE jobs (name) AS (SELECT min(job) FROM runs UNION ALL "
      "SELECT (SELECT min(job) FROM runs WHERE job > name) FROM jobs WHERE name IS NOT NULL) "
      "SELECT name FROM jobs WHERE name IS NOT NULL"));
}

std::vector<std::string> Store::ready(const std::string& job, std::uint64_t most) {
  return texts_in(
      database_.query("SELECT id FROM runs INDEXED BY ready WHERE job = ? AND state = 'queued' AND "
                      "retry_at IS NULL ORDER BY id LIMIT ?",
                      job, most));
}

std::optional<WallTime> Store::first_retry() {
  return time_in(database_.query("SELECT min(retry_at) FROM runs WHERE retry_at IS NOT NULL"));
}

std::optional<WallTime> Store::oldest_end() {
  return time_in(database_.query("SELECT min(ended_at) FROM runs WHERE ended_at IS NOT NULL"));
}

void Store::add(const std::string& id, const RunOrder& order, WallTime now) {
  database_.change(
      "INSERT INTO runs (id, job, caller, peer, event, idempotency_key, queued_at, bytes) "
      "VALUES (?, ?, ?, ?, ?, nullif(?, ''), ?, ?)",
      id, order.job, order.caller, order.peer, order.event, order.idempotency_key, now,
      size_of(order));
  append(id, Stream::params, 0, order.params);
  append(id, Stream::input, 0, order.input);
}

bool Store::begin_attempt(const std::string& id, WallTime now) {
  return database_.change(
             "UPDATE runs SET state = 'running', started_at = ? WHERE id = ? AND state = 'queued'",
             now, id) > 0;
}

void Store::append_output(const std::string& id, std::uint64_t start, std::string_view bytes) {
  append(id, Stream::output, start, bytes);
  count_bytes(id, std::ssize(bytes));
}

void Store::set_error_tail(const std::string& id, std::string_view bytes) {
  if (bytes.empty()) return;
  erase(id, Stream::error_tail);
  append(id, Stream::error_tail, 0, bytes);
  count_bytes(id, std::ssize(bytes));
}

void Store::end(const std::string& id, const Attempt& attempt) {
  database_.change(
      "UPDATE runs SET state = ?, ended_at = ?, exit_code = ?, error = ?, bytes = bytes + ? "
      "WHERE id = ? AND state = 'running'",
      name_of(attempt.state), attempt.ended_at, attempt.exit_code, attempt.error,
      std::uint64_t{attempt.error.size()}, id);
}

void Store::retry(const std::string& id, const Attempt& attempt, WallTime at) {
  const int set_aside = database_.change(
      "INSERT INTO earlier_attempts SELECT number, retried + 1, ?, started_at, ?, ?, "
      "substr(?, 1, 1000) FROM runs WHERE id = ? AND state = 'running'",
      name_of(attempt.state), attempt.ended_at, attempt.exit_code, attempt.error, id);
  if (set_aside == 0) return;
  database_.change(
      "UPDATE runs SET state = 'queued', started_at = NULL, retried = retried + 1, retry_at = ?, "
      "bytes = bytes + 64 + min(?, 1000) WHERE id = ?",
      at, std::uint64_t{attempt.error.size()}, id);
  erase(id, Stream::output);
  erase(id, Stream::error_tail);
}

void Store::cancel(const std::string& id, std::string_view why, WallTime now) {
  database_.change(
      "UPDATE runs SET state = 'cancelled', ended_at = ?, error = ?, retry_at = NULL "
      "WHERE id = ? AND ended_at IS NULL",
      now, why, id);
}

int Store::fail_queued(const std::string& job, std::string_view why, WallTime now) {
  return database_.change(
      "UPDATE runs SET state = 'failed', ended_at = ?, error = ?, retry_at = NULL "
      "WHERE job = ? AND state = 'queued'",
      now, why, job);
}

void Store::release_retries(WallTime now) {
  database_.change("UPDATE runs SET retry_at = NULL WHERE retry_at <= ?", now);
}

void Store::trim(WallTime ended_by, std::uint64_t max_bytes) {
  for (int deleted = 0; deleted < kMostDeletions; ++deleted) {
    const WallTime limit = totals().bytes > max_bytes ? WallTime::max() : ended_by;
    const int found = database_.change(
        "DELETE FROM runs WHERE number = "
        "(SELECT number FROM runs WHERE ended_at <= ? ORDER BY ended_at LIMIT 1)",
        limit);
    if (found == 0) break;
  }
  const std::int64_t excess = database_.number("PRAGMA freelist_count") - kSparePages;
  if (excess > 0) database_.execute("PRAGMA incremental_vacuum(" + std::to_string(excess) + ")");
}

void Store::append(const std::string& id, Stream stream, std::uint64_t start,
                   std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size(); done += kPieceBytes) {
    database_.change("INSERT INTO pieces SELECT number, ?, ?, ? FROM runs WHERE id = ?",
                     number_of(stream), std::uint64_t{start + done},
                     Blob{bytes.substr(done, kPieceBytes)}, id);
  }
}

void Store::erase(const std::string& id, Stream stream) {
  const std::string pieces =
      "FROM pieces WHERE run = (SELECT number FROM runs WHERE id = ?) AND stream = ?";
  count_bytes(id, -database_.number("SELECT sum(length(bytes)) " + pieces, id, number_of(stream)));
  database_.change("DELETE " + pieces, id, number_of(stream));
}

void Store::count_bytes(const std::string& id, std::int64_t more) {
  if (more != 0) database_.change("UPDATE runs SET bytes = bytes + ? WHERE id = ?", more, id);
}

}  // namespace tidepool::service
