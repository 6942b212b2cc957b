#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "service/runs/model/run_record.h"

// Where stored runs are kept. It holds what it is given, and decides nothing.
namespace tidepool::service {

class StoreError : public std::runtime_error {
 public:
  enum class Kind {
    failed,    // As on a full disk. Something smaller may work.
    locked,    // By another program.
    denied,    // This account may not write there.
    unusable,  // Damaged, or not ours to write. It must be left as it is.
  };

  StoreError(Kind what_kind, const std::string& why) : std::runtime_error(why), kind(what_kind) {}

  Kind kind;
};

struct JobTotals {
  std::uint64_t queued = 0;
  std::uint64_t ready = 0;  // Of those, the ones that are not backing off.

  // Of the last to end, unless that was cancelled.
  std::optional<RunState> last_state;
  std::optional<WallTime> last_end;
};

struct ScheduleRecord {
  std::string key;
  WallTime settled_until;  // No time up to this one is owed a run.
  std::string last_run;
  std::optional<RunState> last_state;
  std::optional<WallTime> last_due, last_success, last_skipped;
  bool is_failing = false;
};

// The store within one transaction. All of it throws StoreError.
class RunTables {
 public:
  // The file holds these numbers.
  enum class Stream { input, output, errors, params, output_end };

  // Each part is optional, and any choice of them has an index.
  struct Selection {
    std::optional<net::Principal> caller;
    std::string job;
    std::optional<RunState> state;
    std::string before;
    std::size_t limit = 0;
  };

  virtual ~RunTables() = default;

  virtual StoreTotals totals() = 0;
  virtual std::map<std::string, JobTotals> jobs() = 0;
  virtual std::optional<RunRecord> find(const std::string& id) = 0;
  virtual std::optional<RunRecord> find_by_key(const RunRecord& like) = 0;
  virtual std::optional<RunRecord> first_to_have_ended() = 0;

  // Ids, newest first.
  virtual std::vector<std::string> select(const Selection& selection) = 0;

  // Ids, oldest first: a job's queued runs that are not backing off, and every run that is running
  // or backing off.
  virtual std::vector<std::string> ready(const std::string& job, std::size_t most) = 0;
  virtual std::vector<std::string> unsettled() = 0;

  virtual void put(const RunRecord& record) = 0;

  // With its streams, and with its folder once the transaction has been committed.
  virtual void erase(const RunRecord& record) = 0;

  virtual std::uint64_t size(const std::string& id, Stream stream) = 0;
  virtual std::string read(const std::string& id, Stream stream) = 0;
  virtual void append(const std::string& id, Stream stream, std::string_view bytes) = 0;
  virtual void clear(const std::string& id, Stream stream) = 0;

  // So that no trace of the stream stays on the disk.
  virtual void shred(const std::string& id, Stream stream) = 0;

  // A file of the run's folder. Throws SpoolError.
  virtual std::shared_ptr<Spool> open(const RunRecord& record, const std::string& path) = 0;

  // Deletes what its last attempt left in its folder, once the transaction has been committed.
  virtual void erase_results(const RunRecord& record) = 0;

  virtual std::vector<ScheduleRecord> schedules() = 0;
  virtual void put(const ScheduleRecord& schedule) = 0;
  virtual void erase(const ScheduleRecord& schedule) = 0;

  // A write that changes nothing, to learn whether writing works.
  virtual void touch() = 0;
};

// All of it throws StoreError, with the words for an admin.
class Store {
 public:
  using Use = std::function<void(RunTables&)>;

  // Each reads by a connection of its own, so none waits for another.
  enum class Reader { writer, lookups, listings };

  virtual ~Store() = default;

  // These three are for the one thread that writes.

  // False if the old place is still in use.
  virtual bool move_to(const std::filesystem::path& path) = 0;

  // Returns a number that changes whenever the store has been opened anew, or 0 if there is none.
  virtual std::uint64_t open(bool create) = 0;

  // Returns once it is on disk. If it throws, nothing has changed.
  virtual void write(const Use& use) = 0;

  virtual void read(Reader reader, const Use& use) = 0;
};

}  // namespace tidepool::service
