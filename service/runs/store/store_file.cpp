#include "service/runs/store/store_file.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "core/format.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;
using Kind = StoreError::Kind;

constexpr std::int64_t kApplicationId = 0x54445052;  // "TDPR"

// Each script makes its format from the one before, and never changes once it is released. Times
// are milliseconds since 1970.
constexpr const char* kFormat1 = R"(
CREATE TABLE runs (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  job TEXT NOT NULL,
  caller TEXT NOT NULL,
  peer TEXT NOT NULL,
  event TEXT NOT NULL,
  idempotency_key TEXT,
  queued_at INTEGER NOT NULL,
  state TEXT NOT NULL DEFAULT 'queued',
  started_at INTEGER,
  ended_at INTEGER,
  exit_code INTEGER,
  retried INTEGER NOT NULL DEFAULT 0, -- How many rows it has in earlier_attempts.
  retry_at INTEGER,
  bytes INTEGER NOT NULL, -- What it counts toward max_bytes.
  error TEXT NOT NULL DEFAULT ''
);
CREATE INDEX by_job ON runs (job, id);
CREATE INDEX by_state ON runs (state, id);
CREATE INDEX by_job_and_state ON runs (job, state, id);
CREATE INDEX by_caller ON runs (caller, id) WHERE caller != '';
CREATE UNIQUE INDEX by_key ON runs (caller, job, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX ready ON runs (job, id) WHERE state = 'queued' AND retry_at IS NULL;
CREATE INDEX backing_off ON runs (retry_at) WHERE retry_at IS NOT NULL;
CREATE INDEX ended ON runs (ended_at) WHERE ended_at IS NOT NULL;

CREATE TABLE pieces (
  run INTEGER NOT NULL,
  stream INTEGER NOT NULL, -- 0 input, 1 output, 2 the end of standard error, 3 params.
  start INTEGER NOT NULL,
  bytes BLOB NOT NULL,
  PRIMARY KEY (run, stream, start)
);

CREATE TABLE earlier_attempts (
  run INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  state TEXT NOT NULL,
  started_at INTEGER,
  ended_at INTEGER,
  exit_code INTEGER,
  error TEXT NOT NULL,
  PRIMARY KEY (run, attempt)
);

CREATE TABLE totals (runs INTEGER, queued INTEGER, bytes INTEGER, unfinished_bytes INTEGER);
INSERT INTO totals VALUES (0, 0, 0, 0);
CREATE TRIGGER added AFTER INSERT ON runs BEGIN
  UPDATE totals SET runs = runs + 1, queued = queued + (new.state = 'queued'),
    bytes = bytes + new.bytes,
    unfinished_bytes = unfinished_bytes + new.bytes * (new.ended_at IS NULL);
END;
CREATE TRIGGER changed AFTER UPDATE OF state, ended_at, bytes ON runs BEGIN
  UPDATE totals SET queued = queued + (new.state = 'queued') - (old.state = 'queued'),
    bytes = bytes + new.bytes - old.bytes,
    unfinished_bytes = unfinished_bytes + new.bytes * (new.ended_at IS NULL)
      - old.bytes * (old.ended_at IS NULL);
END;
CREATE TRIGGER removed AFTER DELETE ON runs BEGIN
  UPDATE totals SET runs = runs - 1, queued = queued - (old.state = 'queued'),
    bytes = bytes - old.bytes,
    unfinished_bytes = unfinished_bytes - old.bytes * (old.ended_at IS NULL);
  DELETE FROM pieces WHERE run = old.number;
  DELETE FROM earlier_attempts WHERE run = old.number;
END;
)";

// It rewrites no run. Those of format 1 have NULL for caller_kind, params and request_bytes.
constexpr const char* kFormat2 = R"(
ALTER TABLE runs ADD COLUMN caller_kind INTEGER;
ALTER TABLE runs ADD COLUMN detached INTEGER NOT NULL DEFAULT 1;
ALTER TABLE runs ADD COLUMN answer_status INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN request_bytes INTEGER;
ALTER TABLE runs ADD COLUMN folder TEXT;
ALTER TABLE runs ADD COLUMN params TEXT;
ALTER TABLE runs ADD COLUMN details TEXT NOT NULL DEFAULT '';
CREATE INDEX by_caller_and_job ON runs (caller, job, id) WHERE caller != '';
CREATE INDEX by_caller_and_state ON runs (caller, state, id) WHERE caller != '';
CREATE INDEX by_caller_and_job_and_state ON runs (caller, job, state, id) WHERE caller != '';
CREATE INDEX by_folder ON runs (folder) WHERE folder IS NOT NULL;

CREATE TABLE jobs (
  name TEXT PRIMARY KEY,
  queued INTEGER NOT NULL,
  ready INTEGER NOT NULL,
  last_state TEXT,
  last_end INTEGER
) WITHOUT ROWID;
INSERT INTO jobs (name, queued, ready)
  SELECT job, count(*), sum(retry_at IS NULL) FROM runs WHERE state = 'queued' GROUP BY job;
CREATE TRIGGER job_run_added AFTER INSERT ON runs BEGIN
  INSERT INTO jobs (name, queued, ready) SELECT new.job, 0, 0
    WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE name = new.job);
  UPDATE jobs SET queued = queued + (new.state = 'queued'),
    ready = ready + (new.state = 'queued' AND new.retry_at IS NULL) WHERE name = new.job;
END;
CREATE TRIGGER job_run_changed AFTER UPDATE OF state, retry_at ON runs BEGIN
  INSERT INTO jobs (name, queued, ready) SELECT new.job, 0, 0
    WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE name = new.job);
  UPDATE jobs SET queued = queued + (new.state = 'queued') - (old.state = 'queued'),
    ready = ready + (new.state = 'queued' AND new.retry_at IS NULL)
      - (old.state = 'queued' AND old.retry_at IS NULL) WHERE name = new.job;
END;

CREATE TABLE schedules (
  key TEXT PRIMARY KEY,
  settled_until INTEGER NOT NULL,
  last_run TEXT NOT NULL,
  last_state TEXT,
  last_due INTEGER,
  last_success INTEGER,
  last_skipped INTEGER,
  is_failing INTEGER NOT NULL
) WITHOUT ROWID;
)";

constexpr std::array kFormats{kFormat1, kFormat2};

[[noreturn]] void fail(const std::error_code& error) {
  const bool denied = error == std::errc::permission_denied ||
                      error == std::errc::operation_not_permitted ||
                      error == std::errc::read_only_file_system;
  throw StoreError(denied ? Kind::denied : Kind::failed, "it cannot be made: " + error.message());
}

// SQLite would let anyone read a file that it made. Its own files copy this one's permissions.
fs::path made_private(const fs::path& file) {
  try {
    if (fs::is_directory(file)) throw StoreError(Kind::failed, "this is a folder, not a file");
    if (fs::exists(file)) return file;
    if (fs::create_directories(file.parent_path())) {
      fs::permissions(file.parent_path(), fs::perms::owner_all);
    }
    if (!std::ofstream(file, std::ios::app)) fail({errno, std::generic_category()});
    fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
    return file;
  } catch (const fs::filesystem_error& error) {
    fail(error.code());
  }
}

}  // namespace

Database lock_store(fs::path file) {
  std::error_code unknown;
  if (fs::is_symlink(file, unknown)) file = fs::weakly_canonical(file, unknown);
  Database lock(made_private(file += "-lock"));
  try {
    lock.execute("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (const StoreError& error) {
    if (error.kind != Kind::locked) throw;
    throw StoreError(Kind::locked, "it is in use by another server; give each its own runs.path");
  }
  return lock;
}

Database open_store_to_write(const fs::path& file) {
  Database database(made_private(file));
  database.execute("PRAGMA busy_timeout = 250");
  const std::int64_t format = database.number("PRAGMA user_version");
  const bool is_new = format == 0 && database.number("SELECT count(*) FROM sqlite_master") == 0;
  if (!is_new && (format < 1 || database.number("PRAGMA application_id") != kApplicationId)) {
    throw StoreError(Kind::unusable, "it is some other program's database");
  }
  if (format > std::ssize(kFormats)) {
    throw StoreError(
        Kind::unusable,
        fmt::format("it has format {}, from a newer release, and this one reads format {}", format,
                    kFormats.size()));
  }

  if (is_new) database.execute("PRAGMA auto_vacuum = INCREMENTAL");
  database.execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608;"
      "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON");
  if (format < std::ssize(kFormats)) {
    // One transaction, so that a kill leaves the old format or the new one.
    std::string script = "BEGIN IMMEDIATE;";
    for (auto next = static_cast<std::size_t>(format); next < kFormats.size(); ++next) {
      script += kFormats[next];
    }
    database.execute(script + fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};"
                                          "COMMIT",
                                          kApplicationId, kFormats.size()));
  }
  database.checkpoint_on_close(true);
  return database;
}

Database open_store_to_read(const fs::path& file) {
  Database database(file);
  database.execute("PRAGMA busy_timeout = 250; PRAGMA query_only = ON; PRAGMA cache_size = -512");
  // The first read opens the write-ahead log, which later might find no descriptor.
  database.number("SELECT count(*) FROM totals");
  return database;
}

}  // namespace tidepool::service
