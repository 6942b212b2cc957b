#include "service/drafts/script.h"

#include <algorithm>
#include <array>
#include <utility>

#include "config/document.h"
#include "core/format.h"
#include "core/os/process.h"
#include "core/text.h"
#include "service/drafts/reader_sources.h"
#include "service/jobs/job_problems.h"
#include "service/path_argument.h"
#include "service/program.h"

namespace tidepool::service::drafts {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMaxScriptBytes = 4 << 20;
constexpr std::chrono::seconds kReadingTime{60};

// The interpreter that its first line names, less any /usr/bin/env.
std::vector<std::string> shebang_of(const fs::path& file) {
  std::vector<std::string> words = interpreter_named_in(file);
  while (!words.empty() && (words.front().ends_with("/env") || words.front() == "-S")) {
    words.erase(words.begin());
  }
  return words;
}

// The first that exists, in full, since a service has a PATH of its own.
std::optional<std::string> first_found(const std::vector<fs::path>& candidates) {
  for (const fs::path& candidate : candidates) {
    const auto found = os::find_program(candidate);
    // What Windows keeps there is a link to the Store, or an app that a service cannot start.
    if (found && found->parent_path().filename() != "WindowsApps") {
      return core::to_utf8(found->lexically_normal());
    }
  }
  return std::nullopt;
}

std::string first_program(const std::vector<fs::path>& candidates, std::string_view option) {
  if (const auto found = first_found(candidates)) return *found;
  throw UsageError(fmt::format("cannot find the program {}; give its path with {}",
                               core::to_utf8(candidates.back()), option));
}

std::vector<fs::path> python_names() {
  if (os::conventions().has_shebangs) return {"python3", "python"};
  return {"python", "py"};
}

fs::path program_argument(std::string_view option, const std::string& text) {
  const fs::path name = core::path_from_utf8(text);
  return name.has_parent_path() ? path_argument(option, text) : name;
}

std::string python_for(const fs::path& file, const std::vector<std::string>& shebang,
                       const std::optional<std::string>& chosen) {
  if (chosen) return first_program({program_argument("--python", *chosen)}, "--python");
  std::vector<fs::path> candidates;
  for (const char* environment : {".venv", "venv", "env"}) {
    for (const char* program : {"Scripts/python.exe", "bin/python"}) {
      candidates.push_back(file.parent_path() / environment / program);
    }
  }
  if (os::conventions().has_shebangs && !shebang.empty()) {
    candidates.push_back(core::path_from_utf8(shebang.front()));
  }
  for (const fs::path& name : python_names()) candidates.push_back(name);
  return first_program(candidates, "--python");
}

std::string powershell_for(const std::optional<std::string>& chosen) {
  if (chosen) return first_program({program_argument("--powershell", *chosen)}, "--powershell");
  return first_program({"pwsh", os::conventions().powershell}, "--powershell");
}

std::vector<std::string> usual_launcher(const std::string& extension) {
  if (extension == ".bat" || extension == ".cmd") return {"cmd.exe", "/d", "/c"};
  if (extension == ".vbs") return {"cscript.exe", "//Nologo"};
  if (extension == ".jar") return {"java", "-jar"};
  constexpr std::array<std::pair<std::string_view, const char*>, 7> kPrograms = {{{".sh", "sh"},
                                                                                  {".js", "node"},
                                                                                  {".mjs", "node"},
                                                                                  {".r", "Rscript"},
                                                                                  {".pl", "perl"},
                                                                                  {".rb", "ruby"},
                                                                                  {".php", "php"}}};
  for (const auto& [known, program] : kPrograms) {
    if (known == extension) return {program};
  }
  return {};
}

// A JSON object of sources by module name, in the order of loading. The last has main().
std::string python_reader_modules() {
  config::Node modules = config::Node::object();
  modules.set("script_source", config::Node::string(script_source_py()))
      .set("script_uses", config::Node::string(script_uses_py()))
      .set("script_options", config::Node::string(script_options_py()))
      .set("python_reader", config::Node::string(python_reader_py()));
  return config::compact_json(modules);
}

constexpr const char* kPythonLoader =
    "import json, sys, types\n"
    "for name, source in json.load(sys.stdin.buffer).items():\n"
    "    module = sys.modules[name] = types.ModuleType(name)\n"
    "    exec(compile(source, name, 'exec'), vars(module))\n"
    "module.main()";

std::string run_reader(const os::ProcessOptions& options, std::string_view source) {
  os::Process reader(options, source);
  os::ProcessOutput output;
  const core::Instant deadline = core::Clock::now() + kReadingTime;
  while (core::Clock::now() < deadline) {
    const auto exit = reader.exchange(deadline, output);
    if (!exit) continue;
    if (exit->succeeded()) return std::move(output.out);
    output.err.erase(output.err.find_last_not_of("\r\n") + 1);
    throw std::runtime_error(output.err.empty() ? core::to_utf8(options.program) + " failed"
                                                : output.err);
  }
  throw std::runtime_error(fmt::format("it took over {} s", kReadingTime.count()));
}

}  // namespace

Script Script::find(const std::string& argument, const Interpreters& chosen) {
  Script script{.file = path_argument("SCRIPT", argument).lexically_normal()};
  const std::size_t colon = core::to_lower(argument).rfind(".py:");
  std::error_code absent;
  if (colon != argument.npos && !fs::is_regular_file(script.file, absent)) {
    script.file = path_argument("SCRIPT", argument.substr(0, colon + 3)).lexically_normal();
    script.function = argument.substr(colon + 4);
  }
  if (!fs::is_regular_file(script.file, absent)) {
    throw UsageError(core::escape_controls(core::to_utf8(script.file)) +
                     (fs::is_directory(script.file, absent) ? " is a folder; name a script in it"
                                                            : ": there is no such file"));
  }

  const std::string extension = core::to_lower(core::to_utf8(script.file.extension()));
  const std::vector<std::string> shebang = shebang_of(script.file);
  const bool names_python = !shebang.empty() && shebang.front().find("python") != argument.npos;
  if (extension == ".py" || extension == ".pyw" || names_python) {
    script.language = Language::python;
    script.launcher = {python_for(script.file, names_python ? shebang : std::vector<std::string>(),
                                  chosen.python)};
    // Whoever owns the script also chooses its environment and its #! line, and `add` is elevated.
    const std::string& own = script.launcher.front();
    script.reader = chosen.python ? own : first_found(python_names()).value_or(own);
  } else if (extension == ".ps1") {
    script.language = Language::powershell;
    script.launcher = {powershell_for(chosen.powershell),
                       "-NoProfile",
                       "-NonInteractive",
                       "-ExecutionPolicy",
                       "Bypass",
                       "-File"};
    script.reader = script.launcher.front();
  } else {
    script.launcher = shebang.empty() ? usual_launcher(extension) : shebang;
  }
  return script;
}

Declaration Script::read() const {
  if (language == Language::other) return {.reads_stdin = true, .has_unread_arguments = true};
  const std::string path = core::to_utf8(file);
  os::ProcessOptions options{.program = core::path_from_utf8(reader)};
  try {
    if (fs::file_size(file) > kMaxScriptBytes) throw std::runtime_error("it is over 4 MiB");
    if (language == Language::powershell) {
      options.arguments = {"-NoProfile", "-NonInteractive", "-Command",
                           "& ([scriptblock]::Create([Console]::In.ReadToEnd()))"};
      options.env["TIDEPOOL_SCRIPT"] = path;
      return Declaration::parse(run_reader(options, powershell_reader_ps1()));
    }
    // With -I, no file in the working folder can stand in for a standard module. With -S, no
    // .pth file or sitecustomize runs.
    options.arguments = {"-I", "-S", "-X", "utf8", "-c", kPythonLoader, launcher.front(), path};
    if (!function.empty()) options.arguments.push_back(function);
    return Declaration::parse(run_reader(options, python_reader_modules()));
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

std::string Script::job_name() const {
  std::string name = core::to_lower(core::to_utf8(file.stem()));
  std::ranges::replace_if(
      name,
      [](char c) {
        const bool is_plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-';
        return !is_plain && c != '.' && static_cast<unsigned char>(c) < 0x80;
      },
      '_');
  return name;
}

}  // namespace tidepool::service::drafts
