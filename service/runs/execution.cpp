#include "service/runs/execution.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "config/job_command.h"
#include "service/jobs/job.h"
#include "service/runs/result_files.h"
#include "service/runs/store/run_files.h"

namespace tidepool::service {
namespace {

using End = JobResult::End;

// A param that the run's caller gave as a secret, and that the job would now show.
std::optional<std::string> former_secret(const RunRecord& record, const config::JobSettings& job) {
  if (!record.has_secret) return std::nullopt;
  const auto shown = nlohmann::json::parse(record.status.params, nullptr, false);
  for (const auto& [name, param] : job.params) {
    if (!param.secret && shown.contains(name) && shown[name].is_null()) return name;
  }
  return std::nullopt;
}

bool never_began(const JobResult& result) { return result.end >= End::bad_params; }

}  // namespace

RunArguments arguments_of(const RunRecord& record, std::string_view params, RunFolder* folder) {
  RunArguments arguments{params};
  for (const InputFile& file : record.input_files) {
    if (file.param.empty()) continue;
    arguments.files.push_back(
        {file.param, (folder->path() / core::path_from_utf8(file.path)).make_preferred()});
  }
  return arguments;
}

Execution::Tally Execution::run(std::stop_token kill) {
  return conclude(prepare(std::move(kill)) ? placement_.job->run(call_) : *refusal_);
}

Execution::Tally Execution::conclude(JobResult result) {
  if (will_try_again(result)) return {core::Outcome::failed, result.end != End::shortage};
  if (output_mask_) {
    const std::string rest = output_mask_->finish();
    registry_.with([&](Registry& registry) { registry.wrote(id(), rest, {}); });
  }
  if (!never_began(result)) collect_results(result);
  report(result);
  return *tally_;
}

const JobCall* Execution::prepare(std::stop_token kill) {
  const RunRecord& record = order_.record;
  const RunStatus& status = record.status;
  if (order_.input.bytes) input_ = order_.input.bytes->read(0, std::string::npos);
  call_ = {.arguments = arguments_of(record, order_.input.params, order_.folder.get()),
           .input = {.bytes = input_, .size = input_.size()},
           .run = status.id,
           .peer = status.peer,
           .caller = &status.caller,
           .event = record.event,
           .attempt = status.detached ? status.earlier.size() + 1 : 0,
           .stop = stop_.get_token(),
           .kill = std::move(kill),
           .watcher = this};
  refusal_ = set_up();
  return refusal_ ? nullptr : &call_;
}

std::optional<JobResult> Execution::set_up() {
  namespace fs = std::filesystem;
  if (const auto name = former_secret(order_.record, job_)) {
    return JobResult{
        End::bad_params, {}, {fmt::format("the param \"{}\" is no longer a secret", *name)}};
  }
  try {
    for (const InputFile& file : order_.record.input_files) {
      const fs::path path = order_.folder->path() / core::path_from_utf8(file.path);
      if (!fs::exists(path)) {
        return JobResult{
            End::cannot_start, {}, {"its input is no longer in the folder beside the store"}};
      }
      if (file.param.empty()) call_.input = {.file = path, .size = file.size};
    }
    if (job_.has_out_folder) {
      call_.arguments.out = (order_.folder->make() / RunFolder::kResults).make_preferred();
      remove_tree(call_.arguments.out);
      if (!fs::create_directory(call_.arguments.out)) {
        return JobResult{End::shortage, {}, {"the files of its last attempt cannot be deleted"}};
      }
    }
  } catch (const std::runtime_error& error) {
    return JobResult{End::shortage, {}, {error.what()}};
  }
  try {
    if (!job_.secrets.empty() || config::has_secret_param(job_)) {
      std::vector<std::string> secrets = placement_.job->check(call_.arguments).secrets;
      secrets.insert(secrets.end(), job_.secrets.begin(), job_.secrets.end());
      output_mask_.emplace(std::move(secrets));
    }
  } catch (const BadParams& error) {
    return JobResult{End::bad_params, {}, {error.what()}};
  }
  return std::nullopt;
}

bool Execution::will_try_again(const JobResult& result) {
  if (result.end != End::shortage && result.end != End::start_failed) return false;
  bool will = false;
  registry_.with([&](Registry& registry) {
    will = registry.not_started(id(), {result.end == End::shortage, result.failure.cause});
  });
  return will;
}

void Execution::wrote_output(std::string_view bytes) {
  try {
    order_.output->append(bytes);
  } catch (const std::exception& error) {
    order_.output->close();
    cut_short({End::over_limit, {}, {fmt::format("its output cannot be held: {}", error.what())}});
    stop_.request_stop();
    return;
  }
  const std::string masked = output_mask_ ? output_mask_->pass(bytes) : "";
  registry_.with(
      [&](Registry& registry) { registry.wrote(id(), output_mask_ ? masked : bytes, {}); });
}

void Execution::wrote_errors(std::string_view bytes) {
  registry_.with([&](Registry& registry) { registry.wrote(id(), {}, bytes); });
}

void Execution::cut_short(const JobResult& result) { report(result); }

// What goes wrong here takes the place of a success, but never hides the script's own failure.
void Execution::collect_results(JobResult& result) {
  const RunEnd so_far = end_for(result);
  const auto overrule = [&](End end, std::string why) {
    if (so_far.state == RunState::ok) result = {end, {}, {std::move(why)}};
  };
  const bool is_durable = order_.record.status.detached;
  try {
    if (is_durable && !order_.output->is_in_memory()) {
      order_.folder->sync(RunFolder::output_of(order_.record.status.earlier.size() + 1));
    }
    if (!job_.has_out_folder) return;
    const std::filesystem::path out = order_.folder->path() / RunFolder::kResults;
    Results results =
        std::filesystem::exists(out) ? results_in(out, job_.max_file_bytes) : Results();
    if (!results.excess.empty()) {
      remove_tree(out);
      return overrule(End::over_limit, std::move(results.excess));
    }
    files_ = std::move(results.files);
    for (const ResultFile& file : is_durable ? files_ : std::vector<ResultFile>()) {
      order_.folder->sync(std::string(RunFolder::kResults) + '/' + file.name);
    }
    if (job_.reply.empty() || so_far.state != RunState::ok) return;
    if (std::ranges::count(files_, job_.reply, &ResultFile::name) == 0) {
      overrule(End::exited,
               fmt::format("the job left no file {} in {{@out}} to be its reply", job_.reply));
      return;
    }
    reply_ = open_within(out, job_.reply);
  } catch (const std::system_error& error) {
    overrule(End::exited, "cannot read the files that the job left: " + error.code().message());
  } catch (const SpoolError& error) {
    overrule(End::exited, error.what());
  }
}

RunEnd Execution::end_for(const JobResult& result) const {
  RunEnd end{.error = result.failure.in_full(),
             .exit_code = result.exit_code,
             .output_is_json = result.output_is_json};
  if (result.end == End::over_limit || result.end == End::stopped)
    end.state = RunState::interrupted;
  const auto mapped = job_.exit_codes.find(result.exit_code.value_or(0));
  const bool is_mapped = result.exit_code && mapped != job_.exit_codes.end();
  if (is_mapped ? mapped->second == 200 : result.succeeded()) {
    end.state = RunState::ok;
    end.error.clear();
  } else if (is_mapped) {
    end.answer_status = mapped->second;
  } else if (result.end == End::exited && !order_.record.hint.empty()) {
    end.error += "; " + order_.record.hint;
  }
  return end;
}

// The job's figures come first, so that a caller who has its answer finds them up to date.
void Execution::report(const JobResult& result) {
  RunEnd end = end_for(result);
  end.files = files_;
  if (!tally_) count(result, end);
  registry_.with([&](Registry& registry) { registry.finished(id(), std::move(end), reply_); });
}

void Execution::count(const JobResult& result, const RunEnd& end) {
  const RunStatus& status = order_.record.status;
  JobOutcome outcome = result.end == End::bad_params ? JobOutcome::bad_request : JobOutcome::failed;
  std::string_view why = result.failure.cause;
  if (result.end == End::bad_params) why = "its params no longer fit the job";  // It quotes them.
  tally_ = {core::Outcome::failed, result.end != End::shortage};
  if (end.state == RunState::ok) {
    why = {};
    outcome = JobOutcome::ok;
    tally_->outcome = core::Outcome::ok;
  } else if (end.state == RunState::interrupted) {
    outcome = JobOutcome::interrupted;
    tally_->outcome = core::Outcome::interrupted;
  }
  placement_.job->record()->ended(
      {.id = status.id,
       .run = {order_.number, began_, *status.latest.started_at, status.peer, status.caller.name,
               status.detached ? status.earlier.size() + 1 : 0},
       .outcome = outcome,
       .why = why,
       .is_fault =
           outcome != JobOutcome::ok && result.end != End::stopped && end.answer_status == 0},
      core::Clock::now());
}

}  // namespace tidepool::service
