#include "service/cli/add_command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <memory>
#include <optional>
#include <system_error>

#include "config/config.h"
#include "core/format.h"
#include "core/text.h"
#include "core/url.h"
#include "service/cli/script_arguments.h"
#include "service/client/client.h"
#include "service/host/host.h"
#include "service/host/script_access.h"
#include "service/jobs/job_problems.h"
#include "service/path_argument.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;

struct AddArguments : ScriptArguments {
  std::string script, service;
  std::optional<std::string> name, config;
  bool print = false, force = false;
};

void warn(const std::string& text) { std::cerr << "warning: " << text << '\n'; }

std::string checked_name(const std::string& name) {
  if (!config::Param{config::Param::Type::name}.accept(name) || name.find(' ') != name.npos) {
    throw UsageError(
        fmt::format(R"("{}" cannot name a job; give --name one word of letters, digits, _ and -)",
                    core::escape_controls(name)));
  }
  return core::to_lower(name);
}

// Under another name first, so that the service never reads half of it.
void save_job_file(const fs::path& file, const std::string& text) {
  const fs::path unfinished = fs::path(file) += ".new";
  std::error_code error, ignored;
  fs::create_directories(file.parent_path(), error);
  if (!error && !(std::ofstream(unfinished, std::ios::binary) << text << std::flush)) {
    error.assign(errno, std::generic_category());
  }
  if (!error) fs::rename(unfinished, file, error);
  if (!error) return;
  fs::remove(unfinished, ignored);
  throw std::runtime_error(
      fmt::format("cannot write {}: {}{}", core::to_utf8(file), error.message(),
                  error == std::errc::permission_denied ? "; use an elevated prompt or root" : ""));
}

void refuse_to_replace(const config::Settings& settings, const std::string& name,
                       const fs::path& file, bool force) {
  const auto job = settings.jobs.find(name);
  if (job != settings.jobs.end() && job->second.file.empty()) {
    throw UsageError("the config itself has a job " + name + "; give this one another --name");
  }
  if (!force && fs::exists(file)) {
    throw UsageError(core::to_utf8(file) + " exists; replace it with --force, or give a --name");
  }
}

std::string url_of(const net::ListenerOptions& api) {
  const std::uint16_t port = api.ports.front();
  if (api.tls) return fmt::format("https://NAME_IN_CERTIFICATE:{}", port);
  const std::string& address = api.address;
  const bool has_localhost =
      address == "*" || address == "localhost" || address == "0.0.0.0" || address == "::";
  return "http://" +
         ServerAddress{has_localhost ? "localhost" : address, std::to_string(port)}.text();
}

// What still stands between the saved job and its callers.
void say_what_is_missing(const config::Settings& settings, const fs::path& config_file,
                         const std::string& name) {
  const std::string config_name = core::to_utf8(config_file);
  if (!settings.job_folder) {
    warn(fmt::format("job files are not read until {} has this line:\n  \"job_folder\": \"jobs\",",
                     config_name));
  }
  const auto& listeners = settings.listeners;
  const auto api =
      std::ranges::find(listeners, net::Protocol::api, &net::ListenerOptions::protocol);
  if (api == listeners.end()) {
    warn(fmt::format(
        "browsers and curl need an api listener; add this line to \"listeners\" in {}:\n"
        R"(  {{ "protocol": "api", "address": "localhost", "port": 7011 }},)",
        config_name));
  } else if (api->ports.front() != 0) {
    std::cout << fmt::format("open: {}/#/jobs/{}\n", url_of(*api), core::percent_encoded(name));
  }
  for (const config::JobFileProblem& problem : settings.job_file_problems) {
    if (problem.job == name) warn(problem.error);
  }
}

void add(const AddArguments& given, const Program& program) {
  const drafts::Script script = given.find(given.script);
  if (given.print) {
    std::cout << given.draft(script, {}).json();
    return;
  }
  const std::string name = checked_name(given.name.value_or(script.job_name()));
  const fs::path installed = installed_config(given.service);
  const fs::path config_file = given.config ? path_argument("--config", *given.config) : installed;
  if (std::error_code unknown; !given.config && !fs::exists(installed, unknown) && !unknown) {
    throw UsageError(
        fmt::format("the service's config {} is not there; name one with --config, or try the "
                    "script with: {} run {}",
                    core::to_utf8(installed), program.name, given.script));
  }
  const config::Settings before = config::load(config_file, program.verb_names());
  const fs::path folder = before.job_folder.value_or(config_file.parent_path() / "jobs");
  const fs::path file = folder / core::path_from_utf8(name + ".job.json");
  refuse_to_replace(before, name, file, given.force);

  const std::string text = given.draft(script, folder).text();
  const config::JobSettings job = config::parse_job(text, file, before);
  save_job_file(file, text);
  std::cout << "added " << name << ": " << core::to_utf8(file) << '\n';

  say_what_is_missing(config::load(config_file, program.verb_names()), config_file, name);
  if (const auto problem = problem_of(job)) warn(*problem);
  if (std::error_code unknown; !fs::equivalent(config_file, installed, unknown)) return;
  std::vector<fs::path> needed = {script.file};
  if (script.language != drafts::Script::Language::other) {
    needed.push_back(core::path_from_utf8(script.launcher.front()));
  }
  for (const fs::path& one : needed) {
    if (const auto advice = why_service_cannot_read(given.service, one)) warn(*advice);
  }
}

}  // namespace

void add_add_command(CLI::App& app, const Program& program) {
  const auto given = std::make_shared<AddArguments>();
  given->service = program.name;
  CLI::App& command =
      *app.add_subcommand("add", "Publish a script: read it, and write its job file");
  command.footer(
      "The script is read and never run.\nExamples: add report.py, add model.py:predict");
  command.add_option("SCRIPT", given->script, "A script or a program, or FILE.py:FUNCTION")
      ->required();
  command.add_option("--name", given->name, "The job's name; without one, the script's");
  command.add_option("--config", given->config, "The config file; without one, the service's")
      ->type_name("FILE");
  command.add_option("--service", given->service, "The service's name")
      ->type_name("NAME")
      ->capture_default_str();
  given->add_to(command);
  command.add_flag("--force", given->force, "Replace the job file if there is one");
  command.add_flag("--print", given->print, "Only print the job, as plain JSON");
  command.callback([given, &program] { add(*given, program); });
}

}  // namespace tidepool::service
