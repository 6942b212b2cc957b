#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "service/runs/store/database.h"
#include "service/runs/store/run_files.h"

namespace tidepool::service {

// The tables of the current format, within one transaction.
class SqlTables final : public RunTables {
 public:
  // What is to be done once the transaction has been committed.
  struct AfterCommit {
    std::vector<std::string> erased_folders;
    std::vector<std::filesystem::path> erased_results;
    bool has_erased = false, has_shredded = false;
  };

  SqlTables(Database& database, const RunFiles& files) : database_(database), files_(files) {}

  const AfterCommit& after_commit() const { return after_commit_; }
  bool has_folder(const std::string& name);

  StoreTotals totals() override;
  std::map<std::string, JobTotals> jobs() override;
  std::optional<RunRecord> find(const std::string& id) override;
  std::optional<RunRecord> find_by_key(const RunRecord& like) override;
  std::optional<RunRecord> first_to_have_ended() override;
  std::vector<std::string> select(const Selection& selection) override;
  std::vector<std::string> ready(const std::string& job, std::size_t most) override;
  std::vector<std::string> unsettled() override;
  void put(const RunRecord& record) override;
  void erase(const RunRecord& record) override;
  std::uint64_t size(const std::string& id, Stream stream) override;
  std::string read(const std::string& id, Stream stream) override;
  void append(const std::string& id, Stream stream, std::string_view bytes) override;
  void clear(const std::string& id, Stream stream) override;
  void shred(const std::string& id, Stream stream) override;
  std::shared_ptr<Spool> open(const RunRecord& record, const std::string& path) override;
  void erase_results(const RunRecord& record) override;
  std::vector<ScheduleRecord> schedules() override;
  void put(const ScheduleRecord& schedule) override;
  void erase(const ScheduleRecord& schedule) override;
  void touch() override;

 private:
  std::optional<RunRecord> record_in(Rows row);
  void complete_format_1(RunRecord& record);

  Database& database_;
  const RunFiles& files_;
  AfterCommit after_commit_;
};

}  // namespace tidepool::service
