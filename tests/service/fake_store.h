#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "service/runs/store/store.h"

namespace tidepool::service {

// The tables, as maps.
class FakeTables final : public RunTables {
 public:
  std::map<std::string, RunRecord> runs;
  std::map<std::pair<std::string, Stream>, std::string> streams;
  std::map<std::string, ScheduleRecord> timetables;

  // Called before each change, with its size. It may throw.
  std::function<void(std::size_t bytes)> on_change = [](std::size_t) {};

  StoreTotals totals() override {
    StoreTotals totals{runs.size()};
    for (const auto& [id, run] : runs) {
      totals.queued += run.status.latest.state == RunState::queued ? 1 : 0;
      totals.bytes += run.bytes;
      totals.unfinished_bytes += has_ended(run.status.latest.state) ? 0 : run.bytes;
    }
    return totals;
  }

  std::map<std::string, JobTotals> jobs() override {
    std::map<std::string, JobTotals> jobs;
    for (const auto& [id, run] : runs) {
      if (run.status.latest.state != RunState::queued) continue;
      ++jobs[run.status.job].queued;
      jobs[run.status.job].ready += run.status.retry_at ? 0 : 1;
    }
    return jobs;
  }

  std::optional<RunRecord> find(const std::string& id) override {
    const auto run = runs.find(id);
    return run == runs.end() ? std::nullopt : std::optional(run->second);
  }

  std::optional<RunRecord> find_by_key(const RunRecord& like) override {
    for (const auto& [id, run] : runs) {
      if (run.idempotency_key == like.idempotency_key && run.status.job == like.status.job &&
          run.status.caller.name == like.status.caller.name) {
        return run;
      }
    }
    return std::nullopt;
  }

  std::optional<RunRecord> first_to_have_ended() override {
    const RunRecord* first = nullptr;
    for (const auto& [id, run] : runs) {
      const auto& end = run.status.latest.ended_at;
      if (end && (!first || end < first->status.latest.ended_at)) first = &run;
    }
    return first ? std::optional(*first) : std::nullopt;
  }

  std::vector<std::string> select(const Selection& selection) override {
    const RunFilter filter{selection.job, selection.state, selection.limit, selection.before};
    std::vector<std::string> ids = ids_of([&](const RunStatus& run) {
      return filter.admits(run) && (!selection.caller || selection.caller->is(run.caller));
    });
    std::ranges::reverse(ids);
    ids.resize(std::min(ids.size(), selection.limit));
    return ids;
  }

  std::vector<std::string> ready(const std::string& job, std::size_t most) override {
    std::vector<std::string> ids = ids_of([&](const RunStatus& run) {
      return run.job == job && run.latest.state == RunState::queued && !run.retry_at;
    });
    ids.resize(std::min(ids.size(), most));
    return ids;
  }

  std::vector<std::string> unsettled() override {
    return ids_of(
        [](const RunStatus& run) { return run.latest.state == RunState::running || run.retry_at; });
  }

  void put(const RunRecord& record) override {
    on_change(1);
    const auto twin = record.idempotency_key.empty() ? std::nullopt : find_by_key(record);
    if (twin && twin->status.id != record.status.id) {
      throw StoreError(StoreError::Kind::failed, "two runs have one idempotency key");
    }
    runs[record.status.id] = record;
  }

  void erase(const RunRecord& record) override {
    runs.erase(record.status.id);
    std::erase_if(streams, [&](const auto& one) { return one.first.first == record.status.id; });
  }

  std::uint64_t size(const std::string& id, Stream stream) override {
    return read(id, stream).size();
  }

  std::string read(const std::string& id, Stream stream) override {
    const auto found = streams.find({id, stream});
    return found == streams.end() ? "" : found->second;
  }

  void append(const std::string& id, Stream stream, std::string_view bytes) override {
    if (bytes.empty()) return;
    on_change(bytes.size());
    streams[{id, stream}] += bytes;
  }

  void clear(const std::string& id, Stream stream) override { streams.erase({id, stream}); }
  void shred(const std::string& id, Stream stream) override { clear(id, stream); }

  std::shared_ptr<Spool> open(const RunRecord& /*record*/, const std::string& path) override {
    throw SpoolError(net::ErrorCode::unavailable, "there is no " + path);
  }
  void erase_results(const RunRecord& /*record*/) override {}

  std::vector<ScheduleRecord> schedules() override {
    std::vector<ScheduleRecord> all;
    all.reserve(timetables.size());
    for (const auto& [key, schedule] : timetables) all.push_back(schedule);
    return all;
  }
  void put(const ScheduleRecord& schedule) override { timetables[schedule.key] = schedule; }
  void erase(const ScheduleRecord& schedule) override { timetables.erase(schedule.key); }
  void touch() override { on_change(1); }

 private:
  template <typename Test>
  std::vector<std::string> ids_of(Test test) const {
    std::vector<std::string> ids;
    for (const auto& [id, run] : runs) {
      if (test(run.status)) ids.push_back(id);
    }
    return ids;
  }
};

// A store that outlives its servers, and has whatever trouble it is given.
class FakeStore final : public Store {
 public:
  enum class Trouble { none, locked, nearly_full, full, unreadable };

  // What is too large for a disk that is nearly full.
  static constexpr std::size_t kLargeWrite = 1000;

  Trouble trouble = Trouble::none;

  // Null while there is no file.
  FakeTables* tables() { return file_ ? &*file_ : nullptr; }

  // As on Linux, whoever has it open goes on using it until they look.
  void delete_file() { is_deleted_ = true; }
  bool is_deleted() const { return is_deleted_; }

  void server_has_gone() { is_open_ = false; }

  bool move_to(const std::filesystem::path& /*path*/) override { return true; }

  std::uint64_t open(bool create) override {
    if (std::exchange(is_deleted_, false)) {
      file_.reset();
      is_open_ = false;
    }
    if (trouble == Trouble::unreadable) {
      is_open_ = false;
      throw StoreError(StoreError::Kind::denied, "it cannot be read");
    }
    if (!file_ && !create) return 0;
    if (!file_) file_.emplace();
    if (!std::exchange(is_open_, true)) ++openings_;
    return openings_;
  }

  void write(const Use& use) override {
    if (trouble == Trouble::locked) throw StoreError(StoreError::Kind::locked, "it is locked");
    if (trouble == Trouble::none) return use(*file_);
    FakeTables draft = *file_;
    draft.on_change = [this](std::size_t bytes) {
      if (trouble == Trouble::full || bytes >= kLargeWrite) {
        throw StoreError(StoreError::Kind::failed, "its disk is full");
      }
    };
    use(draft);
    draft.on_change = file_->on_change;
    file_ = std::move(draft);
  }

  void read(Reader /*reader*/, const Use& use) override {
    if (!is_open_) throw StoreError(StoreError::Kind::failed, "it has just been closed");
    use(*file_);
  }

 private:
  std::optional<FakeTables> file_;
  bool is_open_ = false, is_deleted_ = false;
  std::uint64_t openings_ = 0;
};

}  // namespace tidepool::service
