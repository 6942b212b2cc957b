#include "service/runs/store/sql_store.h"

#include <utility>

#include "core/log.h"
#include "service/runs/store/sql_tables.h"
#include "service/runs/store/store_file.h"

namespace tidepool::service {
namespace {

// Rolls back unless it is committed.
class Transaction {
 public:
  Transaction(Database& database, const std::string& begin) : database_(database) {
    database_.change(begin);
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    if (!is_committed_) database_.roll_back();
  }

  void commit() {
    database_.change("COMMIT");
    is_committed_ = true;
  }

 private:
  Database& database_;
  bool is_committed_ = false;
};

void shrink(Database& database) {
  constexpr std::int64_t kSparePages = 1024;
  const std::int64_t excess = database.number("PRAGMA freelist_count") - kSparePages;
  if (excess > 0) database.execute(fmt::format("PRAGMA incremental_vacuum({})", excess));
}

}  // namespace

bool SqlStore::move_to(const std::filesystem::path& path) {
  if (!files_.move_beside(path)) return false;
  for (ReadConnection& reading : read_connections_) {
    const os::Lock lock(reading.mutex);
    reading.path.clear();
  }
  close();
  unusable_.reset();
  has_swept_ = false;
  path_ = path;
  return true;
}

std::uint64_t SqlStore::open(bool create) {
  try {
    if (is_damaged_.exchange(false)) {
      for (ReadConnection& reading : read_connections_) {
        const os::Lock lock(reading.mutex);
        if (reading.damage) throw StoreError(*reading.damage);
      }
    }
    // What is written to a file that has been deleted is lost.
    if (database_ && database_->has_moved()) {
      log::warn("the run store {} has been moved or deleted", core::to_utf8(path_));
      close();
    }
    if (database_) return openings_;
    if (unusable_ && unusable_ == os::stamp_of(path_)) throw StoreError(*closed_by_);
    unusable_.reset();
    std::error_code unknown;
    if (create ||
        std::filesystem::status(path_, unknown).type() != std::filesystem::file_type::not_found) {
      connect();
      return ++openings_;
    }
    if (!has_swept_) files_.sweep([](const std::string&) { return false; });
    has_swept_ = true;
    return 0;
  } catch (const StoreError& error) {
    fail(error);
  }
}

void SqlStore::connect() {
  files_.claim();
  try {
    database_.emplace(open_store_to_write(path_));
    for (ReadConnection& reading : read_connections_) {
      Database database = open_store_to_read(path_);
      const os::Lock lock(reading.mutex);
      reading.database.emplace(std::move(database));
      reading.path = path_;
    }
    SqlTables tables(*database_, files_);
    files_.sweep([&](const std::string& name) { return tables.has_folder(name); });
  } catch (...) {
    if (database_) database_->checkpoint_on_close(false);
    close();
    throw;
  }
}

// The writer's connection is last, so that it may fold the write-ahead log into the file.
void SqlStore::close() {
  for (ReadConnection& reading : read_connections_) {
    const os::Lock lock(reading.mutex);
    reading.database.reset();
    reading.damage.reset();
  }
  database_.reset();
}

Database& SqlStore::connection() {
  if (!database_) throw StoreError(closed_by_.value());
  return *database_;
}

void SqlStore::write(const Use& use) {
  SqlTables::AfterCommit after_commit;
  try {
    Transaction transaction(connection(), "BEGIN IMMEDIATE");
    SqlTables tables(*database_, files_);
    use(tables);
    after_commit = tables.after_commit();
    if (after_commit.has_erased) shrink(*database_);
    transaction.commit();
  } catch (const StoreError& error) {
    // On a full disk, this gives back what the failed transaction took.
    if (database_ && error.kind == StoreError::Kind::failed) database_->checkpoint();
    fail(error);
  }
  try {
    log_has_secrets_ = (log_has_secrets_ || after_commit.has_shredded) && !database_->checkpoint();
    for (const std::filesystem::path& path : after_commit.erased_results) remove_tree(path);
    for (const std::string& name : after_commit.erased_folders) files_.remove_soon(name);
  } catch (const std::exception& error) {
    log::warn("cannot delete the files of old runs: {}", error.what());
  }
}

void SqlStore::read_from(Database& database, const Use& use) {
  Transaction transaction(database, "BEGIN");
  SqlTables tables(database, files_);
  use(tables);
  transaction.commit();
}

void SqlStore::read(Reader reader, const Use& use) {
  if (reader == Reader::writer) {
    try {
      return read_from(connection(), use);
    } catch (const StoreError& error) {
      fail(error);
    }
  }
  ReadConnection& reading = read_connections_[reader == Reader::lookups ? 0 : 1];
  const os::Lock lock(reading.mutex);
  if (reading.path.empty()) return;  // The store has just been left behind, with its runs.
  try {
    if (!reading.database) throw StoreError(StoreError::Kind::failed, "it has just been closed");
    read_from(*reading.database, use);
  } catch (const StoreError& error) {
    if (error.kind == StoreError::Kind::unusable) {
      reading.damage = error;
      is_damaged_ = true;
    }
    throw explained(error, reading.path);
  }
}

StoreError SqlStore::explained(const StoreError& error, const std::filesystem::path& path) const {
  std::string text =
      fmt::format("cannot use the run store {}: {}", core::to_utf8(path), error.what());
  if (error.kind == StoreError::Kind::denied) text += "; " + advice_;
  if (error.kind == StoreError::Kind::unusable) {
    text += fmt::format(
        "; it is left as it is, so move away all that is named {}*, and then copy a backup to its "
        "place, or nothing to begin a new one",
        core::to_utf8(path.filename()));
  }
  return {error.kind, text};
}

void SqlStore::fail(const StoreError& error) {
  const bool is_unusable = error.kind == StoreError::Kind::unusable;
  if (is_unusable && database_) database_->checkpoint_on_close(false);
  if (is_unusable || error.kind == StoreError::Kind::denied) close();
  if (is_unusable) unusable_ = os::stamp_of(path_);
  if (!database_) closed_by_ = error;
  throw explained(error, path_);
}

}  // namespace tidepool::service
