#include "service/runs/store/store_reads.h"

#include <algorithm>
#include <set>

namespace tidepool::service {
namespace {

// What the asker may read, as ranges of an index.
std::vector<RunTables::Selection> selections_for(const RunFilter& filter,
                                                 const net::Principal& asker) {
  const RunTables::Selection all{std::nullopt, filter.job, filter.state, filter.before,
                                 filter.limit};
  if (asker.is_unrestricted() || watches(asker, filter.job)) return {all};
  if (asker.kind == net::Principal::Kind::nobody) return {};
  std::vector<RunTables::Selection> selections{all};
  selections.front().caller = asker;
  if (!filter.job.empty()) return selections;
  for (const std::string& job : asker.watched_jobs) selections.emplace_back(all).job = job;
  return selections;
}

}  // namespace

RunOutput output_of(RunTables& tables, const RunRecord& record) {
  using Stream = RunTables::Stream;
  const RunStatus& status = record.status;
  RunOutput output{.errors = tables.read(status.id, Stream::errors),
                   .end = tables.read(status.id, Stream::output_end)};
  output.bytes = record.output_place == RunRecord::OutputPlace::file
                     ? tables.open(record, RunFolder::output_of(status.earlier.size() + 1))
                     : std::make_shared<Spool>(tables.read(status.id, Stream::output));
  if (!record.reply.empty() && status.latest.state == RunState::ok && !status.files.empty()) {
    output.reply = tables.open(record, std::string(RunFolder::kResults) + '/' + record.reply);
  }
  return output;
}

std::vector<RunStatus> list_runs(RunTables& tables, const RunFilter& filter,
                                 const net::Principal& asker, const std::stop_token& abandoned) {
  std::set<std::string, std::greater<>> ids;
  for (const RunTables::Selection& selection : selections_for(filter, asker)) {
    if (abandoned.stop_requested()) break;
    for (std::string& id : tables.select(selection)) ids.insert(std::move(id));
    while (ids.size() > filter.limit) ids.erase(std::prev(ids.end()));
  }
  std::vector<RunStatus> runs;
  for (const std::string& id : ids) {
    if (abandoned.stop_requested()) break;
    runs.push_back(tables.find(id).value().status);
    runs.back().abridge();
  }
  return runs;
}

}  // namespace tidepool::service
