#include "config/job_rules.h"

#include <algorithm>
#include <set>

#include "config/job_command.h"
#include "config/job_interpreter.h"
#include "config/media_type.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

[[noreturn]] void fail_at(const Value& job, std::string_view key, const std::string& problem) {
  job.find(key).value_or(job).fail(problem);
}

bool takes_a_file(const JobSettings& job) {
  return std::ranges::any_of(
      job.params, [](const auto& entry) { return entry.second.type == Param::Type::file; });
}

void complete_runner(const Value& value, JobSettings& job) {
  if (!job.function.empty()) {
    if (job.warm.value_or(Warm::python) != Warm::python) {
      fail_at(value, "warm", "a function is Python's; remove this key");
    }
    job.warm = Warm::python;
  }
  if (job.objects && runner_of(job) != Warm::powershell) {
    fail_at(value, "objects",
            R"(only a PowerShell script has objects, as in ["pwsh", "-File", "report.ps1"])");
  }
  if (!job.preload.empty() && job.warm.value_or(Warm::custom) == Warm::custom) {
    fail_at(value, "preload",
            R"(only a Python or PowerShell process that is started ahead can preload; add "warm")");
  }
  if (job.warm && job.warm_min > job.max_concurrent) {
    fail_at(value, "warm_min", "this is above max_concurrent; lower it, or raise that");
  }
}

void complete_params(const Value& value, JobSettings& job) {
  std::set<std::string> variables;
  for (const auto& [name, param] : job.params) {
    if (variables.insert(variable_of(name)).second) continue;
    fail_at(value, "params", "two params would share " + variable_of(name) + "; rename one");
  }
  if (!takes_a_file(job)) return;
  if (job.reads_stdin.value_or(false)) {
    fail_at(value, "stdin", "a job that takes a file reads no input; remove this key");
  }
  job.reads_stdin = false;
}

// A run's own folder begins empty, so a script's relative path can only start from the job's.
void make_script_absolute(JobSettings& job) {
  const auto script = script_word(job);
  if (!script || *script == 0 || has_placeholder(job.command[*script], job.params)) return;
  job.command[*script] = core::to_utf8(job.cwd / core::path_from_utf8(job.command[*script]));
}

void complete_out_folder(const Value& value, JobSettings& job) {
  const auto names_it = [](const std::string& text) { return has_placeholder(text, {}); };
  const auto in_variable = [&](const auto& variable) {
    return names_it(variable.second) && std::ranges::count(job.secrets, variable.second) == 0;
  };
  job.has_out_folder = job.runs_in_out_folder || !job.reply.empty() ||
                       std::ranges::any_of(job.command, names_it) ||
                       std::ranges::any_of(job.env, in_variable);
  if (!job.has_out_folder) return;
  if (value.find("history") && !job.history) {
    fail_at(value, "history", "a job that uses {@out} always has history; remove this key");
  }
  job.history = true;
  if (job.runs_in_out_folder) make_script_absolute(job);
}

void check_command(const Value& value, const Context& in, JobSettings& job) {
  const std::string folder = core::to_utf8(in.folder);
  const auto holds_folder = [&](const std::string& word) { return word.find(folder) != word.npos; };
  if (has_placeholder(folder, job.params) && std::ranges::any_of(job.command, holds_folder)) {
    fail_at(value, "command", "the name of this file's folder reads as a placeholder; rename one");
  }
  if (const auto fault = fault_in_command(job)) fail_at(value, "command", *fault);
  job.refusal = param_in_later_code(job).value_or("");
}

void set_default_content_type(JobSettings& job) {
  if (!job.reply.empty()) {
    job.content_type = media_type_of(job.reply);
  } else if (job.objects) {
    job.content_type = media_type_of(job.objects == Objects::json ? ".json" : ".csv");
  } else {
    job.content_type_follows_result = !job.function.empty();
  }
}

// One letter is added, dropped or changed, or two neighbours are swapped.
bool is_one_typo_from(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  a = {in_a, a.end()};
  b = {in_b, b.end()};
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  const bool swapped = a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0];
  return swapped || std::max(a.size(), b.size()) == 1;
}

// The placeholder that `name` is probably a typo for.
std::optional<std::string> placeholder_near(const std::string& name, const Params& params) {
  if (name.empty() || params.contains(name)) return std::nullopt;
  for (const auto& entry : params) {
    if (is_one_typo_from(name, entry.first)) return '{' + entry.first + '}';
  }
  for (const std::string_view folder : {kHereFolder, kOutFolder}) {
    if (is_one_typo_from('{' + name + '}', folder)) return std::string(folder);
  }
  return std::nullopt;
}

void warn_of_typos(const Value& value, const Context& in, const JobSettings& job) {
  constexpr std::size_t kLongestName = 320;
  for (const std::string_view word : job.command) {
    for (auto open = word.find('{'); open != word.npos; open = word.find('{', open + 1)) {
      const std::string_view rest = word.substr(open + 1, kLongestName);
      const std::size_t close = rest.find('}');
      const bool is_shell_variable = open > 0 && word[open - 1] == '$';
      if (close == rest.npos || is_shell_variable) continue;
      const std::string_view name = rest.substr(0, close);
      if (const auto meant = placeholder_near(core::to_lower(name), job.params)) {
        in.found.warnings.push_back(fmt::format(
            "{}.command: {{{}}} is no param, so the program gets it as written; did you mean {}?",
            value.where(), core::escape_controls(name), *meant));
      }
    }
  }
}

void add_warnings(const Value& value, const Context& in, const JobSettings& job) {
  warn_of_typos(value, in, job);
  const auto& listeners = in.settings.listeners;
  if (takes_a_file(job) &&
      std::ranges::count(listeners, net::Protocol::api, &net::ListenerOptions::protocol) == 0) {
    in.found.warnings.push_back(value.where() +
                                R"(: a file can only be uploaded to an api listener; add )"
                                R"({ "protocol": "api" } to "listeners")");
  }
  if (job.warm && job.function.empty() && !value.find("max_runs")) {
    in.found.advice.push_back(
        value.where() +
        R"(: its runs share one process, and so the state of its libraries; write "max_runs": 1 )"
        R"(for a fresh process each run, or "max_runs": 0 if the script is safe to reuse)");
  }
}

}  // namespace

void complete_job(const Value& value, const Context& in, JobSettings& job) {
  complete_params(value, job);
  complete_runner(value, job);
  check_command(value, in, job);
  complete_out_folder(value, job);
  if (!value.find("content_type")) set_default_content_type(job);
  add_warnings(value, in, job);
}

}  // namespace tidepool::config
