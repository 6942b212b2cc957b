#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "service/runs/store/store.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tidepool::service {

// Any bytes, as opposed to text.
struct Blob {
  std::string_view bytes;
};

// One execution of a statement. What is bound to it must outlive its last step.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}

  // False when there are no more.
  bool next();

  bool is_null(int column) const;
  std::int64_t number(int column) const;
  std::uint64_t size(int column) const { return static_cast<std::uint64_t>(number(column)); }
  std::optional<WallTime> time(int column) const;
  std::string_view bytes(int column) const;  // Valid until the next row.
  std::string text(int column) const { return std::string(bytes(column)); }

 private:
  friend class Database;

  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };

  void bind(std::int64_t number);
  void bind(std::uint64_t size) { bind(static_cast<std::int64_t>(size)); }
  void bind(WallTime time) { bind(std::int64_t{time.time_since_epoch().count()}); }
  void bind(std::string_view text);
  void bind(Blob blob);
  void bind_null();

  template <typename Value>
  void bind(const std::optional<Value>& value) {
    if (value) return bind(*value);
    bind_null();
  }

  std::unique_ptr<sqlite3_stmt, Reset> statement_;
  int bound_ = 0;
};

// A connection to an SQLite file that exists, for one thread at a time. All of it throws
// StoreError.
class Database {
 public:
  explicit Database(const std::filesystem::path& file);

  // Any number of statements, without values.
  void execute(const std::string& sql);

  // Each statement is compiled once, and can be in use only once at a time.
  template <typename... Values>
  Rows query(const std::string& sql, const Values&... values) {
    Rows rows(compiled(sql));
    (rows.bind(values), ...);
    return rows;
  }

  // Returns how many rows it changed.
  template <typename... Values>
  int change(const std::string& sql, const Values&... values) {
    query(sql, values...).next();
    return changes();
  }

  // The first column of the first row, or 0.
  template <typename... Values>
  std::int64_t number(const std::string& sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.number(0) : 0;
  }

  // These three never throw.
  void roll_back();
  bool checkpoint();  // Folds the write-ahead log into the file, and empties it.
  bool has_moved();   // The file has been deleted or renamed since it was opened.

  // Whether closing may fold the write-ahead log into the file. By default it may not.
  void checkpoint_on_close(bool allowed);

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* compiled(const std::string& sql);
  int changes();

  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace tidepool::service
