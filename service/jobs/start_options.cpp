#include "service/jobs/start_options.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

#include "config/job_command.h"
#include "config/job_interpreter.h"
#include "core/format.h"
#include "core/text.h"
#include "service/jobs/failure_text.h"
#include "service/jobs/job_problems.h"
#include "service/jobs/runner_sources.h"

namespace tidepool::service {
namespace {

using CommandWords = std::vector<std::string>;

bool sets_any(const config::JobSettings& job, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(job.env, [&](const auto& variable) {
    return std::ranges::any_of(
        names, [&](auto name) { return core::equal_ignoring_case(variable.first, name); });
  });
}

CommandWords fixed_words_of(const config::JobSettings& job) {
  return {job.command.begin(),
          job.command.begin() + static_cast<std::ptrdiff_t>(config::fixed_words(job))};
}

StartFailure no_program(const std::string& name, const char* why) {
  return {JobResult::End::cannot_start, {fmt::format("cannot start {}: {}", name, why)}};
}

os::ProcessOptions options_for(const config::JobSettings& job, const CommandWords& command,
                               bool low_priority) {
  const auto program = os::find_program(core::path_from_utf8(command.front()));
  if (!program) throw no_program(command.front(), "no such program");
  // What the server inherited describes its own run, its terminal or the shell that started it.
  os::ProcessOptions options{
      .program = *program,
      .arguments = {command.begin() + 1, command.end()},
      .cwd = job.cwd,
      .env = job.env,
      .low_priority = low_priority,
      .max_memory_bytes = job.max_memory_bytes,
      .dies_with_us = config::runner_of(job).has_value(),
      .withheld = {"TIDEPOOL_PARAM_", "TIDEPOOL_RUNNER_", "TIDEPOOL_OUT", "TIDEPOOL_EVENT",
                   "TIDEPOOL_ATTEMPT", "FORCE_COLOR", "CLICOLOR_FORCE", "PSModulePath"}};
  if (!sets_any(job, {"NO_COLOR", "FORCE_COLOR", "CLICOLOR_FORCE"})) options.env["NO_COLOR"] = "1";
  if (os::conventions().has_code_pages && !sets_any(job, {"PYTHONIOENCODING", "PYTHONUTF8"})) {
    options.env["PYTHONIOENCODING"] = "utf-8:surrogateescape";
  }
  return options;
}

// Removes -m and its module from the end of the command. The -m may end a cluster such as -Bm.
std::string take_module(CommandWords& command) {
  std::string name;
  if (!command.back().starts_with('-')) {
    name = std::move(command.back());
    command.pop_back();
  }
  std::string& option = command.back();
  const std::size_t letter = option.find('m');
  name += option.substr(letter + 1);
  option.erase(letter);
  if (option == "-") command.pop_back();
  return name;
}

void add_powershell_loader(std::size_t size, CommandWords& command) {
  const std::string last = core::to_lower(command.back());
  if (last.size() > 1 && std::string_view("file").starts_with(last.substr(1))) command.pop_back();
  command.insert(command.end(),
                 {"-Command", fmt::format("$c=[char[]]::new({0});$null=[Console]::In.ReadBlock("
                                          "$c,0,{0});& ([scriptblock]::Create(-join $c))",
                                          size)});
}

// The script's #! line, if the py launcher would choose a Python by it.
std::string line_for_launcher(const CommandWords& command, const std::filesystem::path& script) {
  const std::string program = core::to_utf8(core::path_from_utf8(command.front()).stem());
  if (!core::equal_ignoring_case(program, "py") && !core::equal_ignoring_case(program, "pyw")) {
    return {};
  }
  std::array<char, 4096> start{};
  std::ifstream(script, std::ios::binary).getline(start.data(), start.size());
  const std::string_view line = start.data();
  return core::without_byte_order_mark(line).starts_with("#!") ? std::string(line) : "";
}

std::map<std::string, std::string> runner_settings(const config::JobSettings& job,
                                                   bool is_awaited) {
  std::map<std::string, std::string> settings;
  const auto add = [&](const char* name, std::string_view value) {
    std::string& list = settings[std::string("TIDEPOOL_RUNNER_") + name];
    list.append(list.empty() ? "" : ",").append(value);
  };
  add("MODE", !job.function.empty() ? "function" : is_used_once(job) ? "fresh" : "warm");
  for (const std::string& name : job.preload) add("PRELOAD", name);
  if (job.objects) add("OBJECTS", job.objects == config::Objects::json ? "json" : "csv");
  if (is_awaited) add("AT_ONCE", "1");
  if (job.function.empty()) return settings;
  add("FUNCTION", job.function);
  for (const auto& [name, param] : job.params) {
    add("PARAMS",
        fmt::format("{}:{}", name, config::kParamTypeNames[static_cast<std::size_t>(param.type)]));
  }
  return settings;
}

}  // namespace

os::ProcessOptions cold_options(const config::JobSettings& job, const Invocation& invocation,
                                bool low_priority) {
  CommandWords command = fixed_words_of(job);
  command.insert(command.end(), invocation.arguments.begin(), invocation.arguments.end());
  os::ProcessOptions options = options_for(job, command, low_priority);
  for (const auto& [name, value] : invocation.variables) options.env[name] = value;
  if (!invocation.cwd.empty()) options.cwd = invocation.cwd;
  return options;
}

// In place of the script, the interpreter gets one line that reads the runner from the channel.
RunnerStart::RunnerStart(const config::JobSettings& job, bool low_priority, bool is_awaited) {
  const std::optional<config::Warm> runner = config::runner_of(job);
  CommandWords command = fixed_words_of(job);
  std::map<std::string, std::string> settings;
  if (runner != config::Warm::custom) {
    settings = runner_settings(job, is_awaited);
    std::string script;
    if (runner == config::Warm::python && !config::interpret(command).code.empty()) {
      settings["TIDEPOOL_RUNNER_MODULE"] = take_module(command);
    } else {
      settings["TIDEPOOL_SCRIPT"] = script = command.back();
      command.pop_back();
    }
    if (command.empty()) command = interpreter_named_in(core::path_from_utf8(script));
    if (command.empty()) throw no_program(script, "not a program");
    if (runner == config::Warm::python) {
      source_ = python_runner_source();
      add_python_loader(job, script, command);
    } else {
      source_ = powershell_runner_source();
      add_powershell_loader(source_.size(), command);
    }
  }
  options_ = options_for(job, command, low_priority);
  options_.channel = true;
  for (const auto& [name, value] : settings) options_.env[name] = value;
}

// The py launcher cannot see a #! line behind -c. It gets a file that begins as the script does, so
// that it chooses by its own rules, and the file puts sys.path as -c would have it.
void RunnerStart::add_python_loader(const config::JobSettings& job, const std::string& script,
                                    CommandWords& command) {
  const std::string load = fmt::format("exec(sys.stdin.buffer.read({}))", source_.size());
  const std::string line = line_for_launcher(command, job.cwd / core::path_from_utf8(script));
  if (line.empty()) {
    command.insert(command.end(), {"-c", "import sys;" + load});
    return;
  }
  const std::string text =
      line + "\nimport sys\nif __file__.startswith(sys.path[0]): sys.path[0] = ''\n" + load;
  command.push_back(core::to_utf8(scratch_.save("runner.py", text)));
}

std::filesystem::path RunnerStart::ScratchFolder::save(const char* name, const std::string& text) {
  namespace fs = std::filesystem;
  std::random_device random;
  const fs::path folder =
      fs::temp_directory_path() / fmt::format("tidepool-{:08x}{:08x}", random(), random());
  if (!fs::create_directory(folder)) throw std::runtime_error("cannot create a temporary folder");
  path_ = folder;
  fs::permissions(path_, fs::perms::owner_all);
  std::ofstream file(path_ / name, std::ios::binary);
  if (!(file << text << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write a temporary file");
  }
  return path_ / name;
}

RunnerStart::ScratchFolder::~ScratchFolder() {
  std::error_code still_in_use;
  if (!path_.empty()) std::filesystem::remove_all(path_, still_in_use);
}

}  // namespace tidepool::service
