#include "service/runs/model/run_status.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/format.h"
#include "core/text.h"
#include "core/url.h"
#include "core/utc.h"
#include "net/key.h"
#include "service/runs/model/run_id.h"

namespace tidepool::service {
namespace {

using Json = nlohmann::ordered_json;

Json time_json(const std::optional<WallTime>& time) {
  return time ? Json(core::utc_text(*time)) : Json();
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

void add_attempt(Json& json, const Attempt& attempt) {
  json["state"] = std::string(name_of(attempt.state));
  json["started_at"] = time_json(attempt.started_at);
  json["ended_at"] = time_json(attempt.ended_at);
  json["exit_code"] = attempt.exit_code ? Json(*attempt.exit_code) : Json();
  json["error"] = text_or_null(attempt.error);
}

}  // namespace

std::optional<RunState> run_state_named(std::string_view name) {
  const auto found = std::ranges::find(kRunStateNames, name);
  if (found == kRunStateNames.end()) return std::nullopt;
  return static_cast<RunState>(found - kRunStateNames.begin());
}

bool watches(const net::Principal& asker, std::string_view job) {
  return std::ranges::any_of(asker.watched_jobs, [job](const std::string& watched) {
    return watched == net::Key::kAll || watched == job;
  });
}

bool RunStatus::is_cancellable_by(const net::Principal& asker) const {
  return asker.is_unrestricted() ||
         (asker.kind != net::Principal::Kind::nobody && asker.is(caller));
}

bool RunStatus::is_readable_by(const net::Principal& asker) const {
  return is_cancellable_by(asker) || watches(asker, job);
}

void RunStatus::abridge() {
  constexpr std::size_t kMostFiles = 20, kMostParamBytes = 4096;
  latest.error = std::string(abridged(latest.error));
  if (files.size() > kMostFiles) files = std::vector(files.begin(), files.begin() + kMostFiles);
  if (params.size() <= kMostParamBytes) return;
  const Json all = Json::parse(params, nullptr, false);
  Json kept = Json::object();
  for (const auto& [name, value] : all.items()) {
    kept[name] = value;
    if (kept.dump().size() > kMostParamBytes) kept.erase(name);
  }
  params = kept.dump();
}

std::string_view abridged(std::string_view error) {
  constexpr std::size_t kCharacters = 1000;
  std::size_t characters = 0;
  const auto begins_one_too_many = [&](char c) {
    return (c & 0xC0) != 0x80 && ++characters > kCharacters;
  };
  return {error.begin(), std::ranges::find_if(error, begins_one_too_many)};
}

bool RunFilter::admits(const RunStatus& run) const {
  return (job.empty() || run.job == job) && (!state || run.latest.state == state) &&
         (before.empty() || run.id < before);
}

std::optional<std::string> RunFilter::read_query(std::string_view query) {
  while (const auto field = core::take_query_field(query)) {
    const std::string name = core::to_lower(field->name), value = core::to_lower(field->value);
    if (name == "state") {
      state = run_state_named(value);
      if (!state) return "state is one of queued, running, ok, failed, interrupted and cancelled";
    } else if (name == "limit") {
      limit = core::parse_number<std::size_t>(value).value_or(0);
      if (limit < 1 || limit > kMostRuns) {
        return fmt::format("limit is a number from 1 to {}; use before for more", kMostRuns);
      }
    } else if (name == "before") {
      before = value;
      if (!is_run_id(before)) return "before is the id of a run";
    } else if (name == "job") {
      job = value;
    } else {
      return "runs are chosen by job, state, limit and before";
    }
  }
  return std::nullopt;
}

std::string to_json(const RunStatus& run) {
  Json json;
  json["id"] = run.id;
  json["job"] = run.job;
  json["caller"] = text_or_null(run.caller.name);
  json["peer"] = run.peer;
  json["detached"] = run.detached;
  json["queued_at"] = time_json(run.queued_at);
  add_attempt(json, run.latest);
  json["attempts"] = run.earlier.size() + (run.latest.started_at ? 1 : 0);
  json["retry_at"] = time_json(run.retry_at);
  Json& earlier = json["earlier_attempts"] = Json::array();
  for (const Attempt& attempt : run.earlier) add_attempt(earlier.emplace_back(), attempt);
  json["params"] = Json::parse(run.params, nullptr, false);
  Json& files = json["files"] = Json::array();
  for (const ResultFile& file : run.files)
    files.push_back({{"name", file.name}, {"size", file.size}});
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string to_json(const std::vector<RunStatus>& runs) {
  std::string text = "[";
  for (const RunStatus& run : runs) text.append(text.size() > 1 ? "," : "").append(to_json(run));
  return text + ']';
}

}  // namespace tidepool::service
