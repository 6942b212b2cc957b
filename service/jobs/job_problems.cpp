#include <algorithm>
#include <optional>

#include "core/format.h"
#include "core/os/process.h"
#include "core/text.h"
#include "service/jobs/jobs.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const std::string& file) {
  return core::to_lower(core::to_utf8(core::path_from_utf8(file).extension()));
}

// The job's command behind an interpreter, as it would be written in the config.
std::string command_through(std::vector<std::string> words, const config::JobSettings& job) {
  const fs::path script = job.cwd / core::path_from_utf8(job.command.front());
  words.push_back(core::to_utf8(fs::path(script).make_preferred()));
  words.insert(words.end(), job.command.begin() + 1, job.command.end());
  std::string list;
  for (const std::string& word : words) {
    list += fmt::format("{}{:?}", list.empty() ? "" : ", ", word);
  }
  return "\"command\": [" + list + "]";
}

std::string why_not_a_program(const config::JobSettings& job) {
  const std::string& name = job.command.front();
  const std::string extension = extension_of(name);
  if (extension == ".ps1") {
    return name + " is a PowerShell script, not a program; use " +
           command_through({std::string(os::powershell_name()), "-NoProfile", "-NonInteractive",
                            "-ExecutionPolicy", "Bypass", "-File"},
                           job);
  }
  if (extension == ".bat" || extension == ".cmd") {
    return name + " is a batch file, not a program; use " +
           command_through({"cmd.exe", "/d", "/c", "call"}, job);
  }

  const fs::path file = core::path_from_utf8(name);
  std::error_code unreadable;
  if (fs::is_regular_file(job.cwd / file, unreadable)) {
    if (!file.has_parent_path()) return name + " is not on PATH; give the program's full path";
    return name + " is not executable; make it so, or put its interpreter first in the command";
  }
  const char* fix = name.find(' ') == std::string::npos
                        ? "; install it, or correct its path"
                        : "; correct its path, and give each argument as a string of its own";
  return "the program " + name + (file.has_parent_path() ? " was not found" : " is not on PATH") +
         fix;
}

std::optional<std::string> missing_powershell_script(const config::JobSettings& job) {
  const auto option = std::ranges::adjacent_find(job.command, [](const auto& a, const auto& b) {
    return core::equal_ignoring_case(a, "-File") && extension_of(b) == ".ps1";
  });
  if (option == job.command.end()) return std::nullopt;
  const fs::path script = job.cwd / core::path_from_utf8(option[1]);
  std::error_code unreadable;
  if (fs::is_regular_file(script, unreadable)) return std::nullopt;
  return "the script " + core::to_utf8(script) + " was not found; correct its path";
}

std::optional<std::string> problem_of(const config::JobSettings& job) {
  if (!os::find_program(core::path_from_utf8(job.command.front()))) return why_not_a_program(job);
  std::error_code unreadable;
  if (!job.cwd.empty() && !fs::is_directory(job.cwd, unreadable)) {
    return "the folder " + core::to_utf8(job.cwd) + " was not found; create it, or correct \"cwd\"";
  }
  return missing_powershell_script(job);
}

}  // namespace

std::vector<std::string> job_problems(const config::Settings& settings) {
  std::vector<std::string> problems;
  for (const auto& [name, job] : settings.jobs) {
    if (const auto problem = problem_of(job)) {
      problems.push_back(fmt::format("jobs.{}: {}", name, *problem));
    }
  }
  return problems;
}

}  // namespace tidepool::service
