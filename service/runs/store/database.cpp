#include "service/runs/store/database.h"

#include <sqlite3.h>

#include <system_error>

#include "core/text.h"

namespace tidepool::service {
namespace {

using Kind = StoreError::Kind;

[[noreturn]] void fail(sqlite3* connection, int code) {
  std::string why = sqlite3_errmsg(connection);
  switch (code & 0xFF) {
    case SQLITE_BUSY:
      throw StoreError(Kind::locked, "it is locked by another program");
    case SQLITE_FULL:
      throw StoreError(Kind::failed, "its disk is full");
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
    case SQLITE_READONLY:
      throw StoreError(Kind::denied, why);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:  // Our statements fail only if a table is not as it should be.
      throw StoreError(Kind::unusable, "it is damaged (" + why + ")");
    case SQLITE_IOERR:
      if (const int cause = sqlite3_system_errno(connection)) {
        why += ": " + std::system_category().message(cause);
      }
      throw StoreError(Kind::failed, "its disk is full or failing (" + why + ")");
    default:
      throw StoreError(Kind::failed, why);
  }
}

void check(sqlite3* connection, int code) {
  if (code != SQLITE_OK) fail(connection, code);
}

// SQLite takes a null pointer for NULL.
const char* start_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

void Rows::Reset::operator()(sqlite3_stmt* statement) const { sqlite3_reset(statement); }

bool Rows::next() {
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) fail(sqlite3_db_handle(statement_.get()), code);
  return code == SQLITE_ROW;
}

bool Rows::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::int64_t Rows::number(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

std::optional<WallTime> Rows::time(int column) const {
  if (is_null(column)) return std::nullopt;
  return WallTime(std::chrono::milliseconds(number(column)));
}

std::string_view Rows::bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Rows::bind(std::int64_t number) {
  check(sqlite3_db_handle(statement_.get()),
        sqlite3_bind_int64(statement_.get(), ++bound_, number));
}

void Rows::bind(std::string_view text) {
  check(sqlite3_db_handle(statement_.get()),
        sqlite3_bind_text64(statement_.get(), ++bound_, start_of(text), text.size(), SQLITE_STATIC,
                            SQLITE_UTF8));
}

void Rows::bind(Blob blob) {
  check(sqlite3_db_handle(statement_.get()),
        sqlite3_bind_blob64(statement_.get(), ++bound_, start_of(blob.bytes), blob.bytes.size(),
                            SQLITE_STATIC));
}

void Rows::bind_null() {
  check(sqlite3_db_handle(statement_.get()), sqlite3_bind_null(statement_.get(), ++bound_));
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::filesystem::path& file) {
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(core::to_utf8(file).c_str(), &connection,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(connection, code);
  if (sqlite3_db_readonly(connection, "main") == 1) {
    throw StoreError(Kind::denied, "the file is read-only");
  }
  checkpoint_on_close(false);
}

void Database::execute(const std::string& sql) {
  check(connection_.get(), sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::roll_back() {
  sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

bool Database::checkpoint() {
  return sqlite3_wal_checkpoint_v2(connection_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr,
                                   nullptr) == SQLITE_OK;
}

bool Database::has_moved() {
  int moved = 0;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

void Database::checkpoint_on_close(bool allowed) {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, allowed ? 0 : 1, nullptr);
}

sqlite3_stmt* Database::compiled(const std::string& sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* fresh = nullptr;
    check(connection_.get(), sqlite3_prepare_v3(connection_.get(), sql.c_str(), -1,
                                                SQLITE_PREPARE_PERSISTENT, &fresh, nullptr));
    statement.reset(fresh);
  }
  return statement.get();
}

int Database::changes() { return sqlite3_changes(connection_.get()); }

}  // namespace tidepool::service
