#include "service/jobs/job_problems.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "config/cron.h"
#include "config/document.h"
#include "config/job_command.h"
#include "config/job_interpreter.h"
#include "core/format.h"
#include "core/os/process.h"
#include "core/text.h"
#include "core/utc.h"
#include "service/jobs/function_problems.h"
#include "service/jobs/invocation.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;
using config::extension_of;

// The job's command behind an interpreter, as it would be written in the config.
std::string command_through(std::vector<std::string> words, fs::path script,
                            const config::JobSettings& job) {
  words.push_back(core::to_utf8(script.make_preferred()));
  std::ostringstream list;
  for (const std::string& word : words)
    list << (&word == &words[0] ? "" : ", ") << std::quoted(word);
  for (std::size_t i = 1; i < job.command.size(); ++i) {
    const bool opens = std::ranges::count(job.groups, i, &config::JobSettings::Group::begin) > 0;
    const bool closes = std::ranges::count(job.groups, i + 1, &config::JobSettings::Group::end) > 0;
    list << (opens ? ", [" : ", ") << std::quoted(job.command[i]) << (closes ? "]" : "");
  }
  return "\"command\": [" + list.str() + "]";
}

std::string why_not_a_program(const config::JobSettings& job) {
  const std::string& name = job.command.front();
  const fs::path file = core::path_from_utf8(name);
  const std::string extension = extension_of(name);
  if (extension == ".ps1") {
    return name + " is a PowerShell script, not a program; use " +
           command_through({std::string(os::conventions().powershell), "-NoProfile",
                            "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"},
                           job.cwd / file, job);
  }
  std::error_code unreadable;
  const bool is_here = fs::is_regular_file(job.cwd / file, unreadable);
  const auto batch_file = os::find_batch_file(file);
  if (batch_file || (is_here && (extension == ".bat" || extension == ".cmd"))) {
    return name + " is a batch file, not a program; use " +
           command_through({"cmd.exe", "/d", "/c", "call"}, batch_file.value_or(job.cwd / file),
                           job);
  }
  if (is_here) {
    if (!file.has_parent_path()) return name + " is not on PATH; give the program's full path";
    return name + " is not executable; make it so, or put its interpreter first in the command";
  }
  const char* fix = name.find(' ') == std::string::npos
                        ? "; install it, or correct its path"
                        : "; correct its path, and give each argument as a string of its own";
  return "the program " + name + (file.has_parent_path() ? " was not found" : " is not on PATH") +
         fix;
}

std::string first_line_of(const fs::path& file) {
  std::array<char, 256> start{};
  std::ifstream stream(file, std::ios::binary);
  stream.read(start.data(), start.size());
  const std::string_view text(start.data(), static_cast<std::size_t>(stream.gcount()));
  return std::string(text.substr(0, text.find('\n')));
}

// The system says "no such file" or "format error" of the script itself for each of these.
std::optional<std::string> fault_in_first_line(const fs::path& program,
                                               const config::JobSettings& job) {
  if (!os::conventions().has_shebangs) return std::nullopt;
  const std::string line = first_line_of(program), name = core::to_utf8(program);
  const bool is_text = std::ranges::none_of(line, [](char c) { return c == '\0' || c == '\x7F'; });
  if (!line.starts_with("#!")) {
    if (core::without_byte_order_mark(line).starts_with("#!")) {
      return name + " begins with a byte order mark; save it without";
    }
    if (line.empty() || !is_text) return std::nullopt;
    return name + " has no #! line; add one, or put its interpreter first in the command";
  }
  if (line.ends_with('\r')) return name + " has Windows line ends; save it with LF alone";
  const std::vector<std::string> words = interpreter_named_in(program);
  if (words.empty()) return name + " names no interpreter after #!";
  const bool through_env =
      words.size() == 2 && words[0].ends_with("/env") && !job.env.contains("PATH");
  const fs::path interpreter = through_env ? fs::path(words[1]) : job.cwd / words[0];
  if (os::find_program(interpreter)) return std::nullopt;
  return fmt::format("{} asks for {}, which was not found; install it, or correct the #! line",
                     name, core::to_utf8(interpreter));
}

// A file that is too large to check is left to the runner.
std::optional<std::string> missing_function(const fs::path& script,
                                            const config::JobSettings& job) {
  if (job.function.empty() || extension_of(core::to_utf8(script)) != ".py") return std::nullopt;
  std::error_code unreadable;
  if (fs::file_size(script, unreadable) > config::kMaxFileBytes) return std::nullopt;
  std::ostringstream source;
  source << std::ifstream(script, std::ios::binary).rdbuf();
  const auto fault = fault_in_function(source.str(), job);
  return fault ? std::optional(core::to_utf8(script) + ' ' + *fault) : std::nullopt;
}

std::optional<std::string> fault_in_script(const config::JobSettings& job) {
  const auto index = config::script_word(job);
  if (!index || has_placeholder(job.command[*index], job.params)) return std::nullopt;
  const fs::path script = job.cwd / core::path_from_utf8(job.command[*index]);
  std::error_code unreadable;
  if (fs::status(script, unreadable).type() == fs::file_type::not_found) {
    return "the script " + core::to_utf8(script) + " was not found; correct its path";
  }
  if (fs::is_directory(script, unreadable)) return std::nullopt;
  if (std::ifstream(script)) return missing_function(script, job);
  return "the script " + core::to_utf8(script) + " cannot be read; grant this account access to it";
}

// Reading the config has checked each value, but not what it becomes in the command.
std::optional<std::string> fault_in_schedules(const config::JobSettings& job) {
  try {
    for (const config::Schedule& schedule : job.schedules) {
      CommandTemplate(job).fill(RunArguments{schedule.params});
    }
    return std::nullopt;
  } catch (const BadParams& error) {
    return std::string("its schedule cannot start it: ") + error.what();
  }
}

// Such as 2026-03-02 14:05 +01:00.
std::string local_time_text(std::chrono::sys_seconds time, const config::UtcOffset& zone) {
  return core::local_text(time, zone(time)).replace(16, 7, " ").replace(10, 1, " ");
}

std::string next_times_of(const config::Schedule& schedule) {
  const config::Cron cron(schedule.cron);
  const config::UtcOffset zone = config::local_time_zone();
  auto time = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  std::string times;
  for (int i = 0; i < 3; ++i) {
    time = cron.next_after(time, zone).value_or(time);
    times += (i == 0 ? "" : ", ") + local_time_text(time, zone);
  }
  return times;
}

// A server starts with these, but whoever checks or deploys a config has likely overlooked them.
std::vector<std::string> unusable_settings(const config::Settings& settings) {
  std::vector<std::string> lines;
  std::error_code unreadable;
  if (settings.job_folder && !fs::exists(*settings.job_folder, unreadable) && !unreadable) {
    lines.push_back(fmt::format("job_folder: {} does not exist, so it gives no jobs",
                                core::to_utf8(*settings.job_folder)));
  }
  for (const auto& [name, key] : settings.keys) {
    if (!key.has_expired()) continue;
    lines.push_back(fmt::format("auth.keys.{}: it has expired; its last day was {}", key.name,
                                core::utc_text(*key.expires)));
  }
  return lines;
}

}  // namespace

std::optional<std::string> problem_of(const config::JobSettings& job) {
  if (!job.refusal.empty()) return job.refusal;
  const auto program = os::find_program(core::path_from_utf8(job.command.front()));
  if (!program) return why_not_a_program(job);
  std::error_code unreadable;
  if (!job.cwd.empty() && !fs::is_directory(job.cwd, unreadable)) {
    return "the folder " + core::to_utf8(job.cwd) + " was not found; create it, or correct \"cwd\"";
  }
  if (auto fault = fault_in_first_line(*program, job)) return fault;
  return fault_in_script(job);
}

std::vector<std::string> job_problems(const config::Settings& settings) {
  std::vector<std::string> problems;
  for (const auto& [name, job] : settings.jobs) {
    for (const auto& problem : {problem_of(job), fault_in_schedules(job)}) {
      if (problem) problems.push_back(fmt::format("jobs.{}: {}", name, *problem));
    }
  }
  for (const config::JobFileProblem& problem : settings.job_file_problems) {
    problems.push_back(problem.error + (problem.keeps_old_version
                                            ? " (the last good version stays in force)"
                                            : ""));
  }
  return problems;
}

std::vector<std::string> cut_timeouts(const config::Settings& settings) {
  std::vector<std::string> lines;
  for (const auto& [name, job] : settings.jobs) {
    const PoolOptions& pool = settings.pools.at(job.pool);
    if (jobs_keep_own_time(pool) || job.timeout <= pool.max_run) continue;
    lines.push_back(fmt::format(
        "jobs.{}: timeout_ms ({}) is cut to pools.{}.max_run_ms ({}); raise that, or remove it",
        name, job.timeout.count(), job.pool, pool.max_run.count()));
  }
  return lines;
}

CheckReport check_jobs(const config::Settings& settings) {
  CheckReport report{job_problems(settings), settings.warnings};
  for (const auto& lines : {cut_timeouts(settings), unusable_settings(settings), settings.advice}) {
    report.warnings.insert(report.warnings.end(), lines.begin(), lines.end());
  }
  for (const auto& [name, job] : settings.jobs) {
    for (const config::Schedule& schedule : job.schedules) {
      report.notes.push_back(fmt::format("jobs.{}: \"{}\" runs next at {}", name, schedule.cron,
                                         next_times_of(schedule)));
    }
  }
  return report;
}

std::vector<std::string> interpreter_named_in(const fs::path& script) {
  const std::string line = os::conventions().has_shebangs ? first_line_of(script) : "";
  std::vector<std::string> words;
  std::istringstream rest(line.starts_with("#!") ? line.substr(2) : "");
  for (std::string word; rest >> word;) words.push_back(word);
  return words;
}

}  // namespace tidepool::service
