#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "service/runs/run_status.h"
#include "service/runs/store_file.h"
#include "service/runs/store_stats.h"

namespace tidepool::service {

// Detached runs on disk, for one thread. All of it throws StoreError. A change to a run that is not
// there, or not in the state that the change starts from, does nothing.
class Store {
 public:
  enum class Stream { input, output, error_tail, params };  // The file holds these numbers.

  static constexpr std::uint64_t kAll = std::numeric_limits<std::uint64_t>::max();

  explicit Store(const std::filesystem::path& path) : file_(path), database_(file_.database()) {}

  StoreFile& file() { return file_; }

  // What a new run counts toward max_bytes.
  static std::uint64_t size_of(const RunOrder& order);

  StoreTotals totals();
  std::optional<RunStatus> find(const std::string& id);
  std::optional<RunStatus> find_repeat_of(const RunOrder& order);
  std::vector<RunStatus> list(const RunFilter& filter, const std::string& caller);
  std::string read(const std::string& id, Stream stream, std::uint64_t offset = 0,
                   std::uint64_t most = kAll);
  std::string event_of(const std::string& id);
  std::string newest_id();
  std::vector<std::string> running();
  std::vector<std::string> jobs();

  // The first in line of the job's runs that are queued and not backing off.
  std::vector<std::string> ready(const std::string& job, std::uint64_t most);

  std::optional<WallTime> first_retry();
  std::optional<WallTime> oldest_end();

  void add(const std::string& id, const RunOrder& order, WallTime now);

  // False unless it was queued.
  bool begin_attempt(const std::string& id, WallTime now);

  // These two also apply to a run that was cancelled as it ran.
  void append_output(const std::string& id, std::uint64_t start, std::string_view bytes);
  void set_error_tail(const std::string& id, std::string_view bytes);

  // For a running run. The second sets the attempt aside, drops its output and queues the run.
  void end(const std::string& id, const Attempt& attempt);
  void retry(const std::string& id, const Attempt& attempt, WallTime at);

  void cancel(const std::string& id, std::string_view why, WallTime now);

  // Returns how many there were.
  int fail_queued(const std::string& job, std::string_view why, WallTime now);

  // Makes ready the runs that have backed off for long enough.
  void release_retries(WallTime now);

  // Deletes some of the ended runs that are too old or over the size, oldest first.
  void trim(WallTime ended_by, std::uint64_t max_bytes);

 private:
  RunStatus status_in(const Rows& row);
  void append(const std::string& id, Stream stream, std::uint64_t start, std::string_view bytes);
  void erase(const std::string& id, Stream stream);
  void count_bytes(const std::string& id, std::int64_t more);

  StoreFile file_;
  Database& database_;
};

}  // namespace tidepool::service
