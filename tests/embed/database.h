#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

// A read-only SQLite connection: the blocking library of this example. It knows nothing of
// tidepool.
class Database {
 public:
  explicit Database(const std::filesystem::path& file) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(reinterpret_cast<const char*>(file.u8string().c_str()),
                                       &opened, SQLITE_OPEN_READONLY, nullptr);
    connection_.reset(opened);
    expect(status, SQLITE_OK);
    sqlite3_busy_timeout(opened, 5000);
  }

  // The first column of the first row of a query with one parameter.
  std::optional<std::string> find(const char* query, std::string_view parameter) {
    sqlite3_stmt* prepared = nullptr;
    expect(sqlite3_prepare_v2(connection_.get(), query, -1, &prepared, nullptr), SQLITE_OK);
    const std::unique_ptr<sqlite3_stmt, Release> statement(prepared);
    sqlite3_bind_text(prepared, 1, parameter.data(), static_cast<int>(parameter.size()), nullptr);
    const int status = sqlite3_step(prepared);
    if (status == SQLITE_DONE) return std::nullopt;
    expect(status, SQLITE_ROW);
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, 0));
    return text ? text : "";
  }

  // Makes a running find() throw. Any thread may call it.
  void interrupt() { sqlite3_interrupt(connection_.get()); }

 private:
  struct Release {
    void operator()(sqlite3* connection) const { sqlite3_close(connection); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };

  void expect(int status, int wanted) const {
    if (status != wanted) throw std::runtime_error(sqlite3_errmsg(connection_.get()));
  }

  std::unique_ptr<sqlite3, Release> connection_;
};
