#include "service/runs/store_file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "core/format.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;
using Kind = StoreError::Kind;

constexpr std::int64_t kApplicationId = 0x54445052;  // "TDPR"

// Times are milliseconds since 1970. A change here needs a new kFormat, and a migration.
constexpr const char* kSchema = R"(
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

// The system lets go of the lock when the process ends, however it ends.
Database locked_beside(fs::path file) {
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

}  // namespace

StoreFile::StoreFile(const fs::path& file)
    : lock_(locked_beside(made_private(file))), database_(file) {
  database_.execute("PRAGMA busy_timeout = 250");
  const std::int64_t format = database_.number("PRAGMA user_version");
  const bool is_new = format == 0 && database_.number("SELECT count(*) FROM sqlite_master") == 0;
  if (!is_new && database_.number("PRAGMA application_id") != kApplicationId) {
    throw StoreError(Kind::unusable, "it is some other program's database");
  }
  if (!is_new && format != kFormat) {
    throw StoreError(
        Kind::unusable,
        fmt::format("it has format {}, from a newer release, and this one reads format {}", format,
                    kFormat));
  }

  if (is_new) database_.execute("PRAGMA auto_vacuum = INCREMENTAL");
  database_.execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608;"
      "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = FAST");
  if (is_new) {
    database_.execute(
        fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                    kSchema, kApplicationId, kFormat));
  }
  database_.tidy_on_close(true);
}

void StoreFile::touch() { database_.execute(fmt::format("PRAGMA user_version = {}", kFormat)); }

}  // namespace tidepool::service
