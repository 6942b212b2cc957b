#include "service/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <memory>
#include <optional>

#include "config/config.h"
#include "core/format.h"
#include "core/text.h"
#include "service/cli/add_command.h"
#include "service/cli/echo_settings.h"
#include "service/cli/key_command.h"
#include "service/cli/run_scripts.h"
#include "service/client/commands.h"
#include "service/host/host.h"
#include "service/jobs/job_problems.h"
#include "service/path_argument.h"
#include "service/runtime/certificates.h"

namespace tidepool::service {
namespace {

constexpr const char* kAbout =
    "tidepool is a Windows service that answers TCP requests from self-sizing pools of threads, "
    "and runs your Python and PowerShell scripts for other programs, for colleagues and on a "
    "schedule.";
constexpr const char* kAboutWithoutJobs =
    "A service that answers TCP requests from self-sizing pools of threads.";
constexpr const char* kNotValid = "not valid: ";

std::optional<std::filesystem::path> config_given_to(const CLI::App& command) {
  const CLI::Option& option = *command.get_option("--config");
  if (option.count() == 0) return std::nullopt;
  return path_argument("--config", option.as<std::string>());
}

ServeOptions console_options(const Program& program, const CLI::App& run) {
  ServeOptions options{.name = program.name, .config = config_given_to(run), .console = true};
  if (run.count("--echo") == 0) return options;
  options.adjust_defaults = [&run](config::Settings& settings) {
    serve_only_echo(settings, run["--echo"]->as<std::string>(),
                    run["--address"]->as<std::string>());
  };
  return options;
}

config::Settings load_to_check(const Program& program, const std::filesystem::path& file) {
  try {
    return config::load(file, program.verb_names());
  } catch (const config::Error& error) {
    throw config::Error(kNotValid + std::string(error.what()));
  }
}

// Programs read the settings from standard output, so all that is for people goes to standard
// error. They also count problems by line, so each problem begins with kNotValid.
void check(const Program& program, const std::filesystem::path& file) {
  const config::Settings settings = load_to_check(program, file);
  const std::string name = core::to_utf8(file);
  CheckReport report = check_jobs(settings);
  const std::vector<std::string> of_certificates = certificate_problems(settings.listeners);
  report.problems.insert(report.problems.begin(), of_certificates.begin(), of_certificates.end());

  if (report.problems.empty()) std::cout << config::to_json(settings) << '\n' << std::flush;
  for (const std::string& note : report.notes) std::cerr << note << '\n';
  for (const std::string& warning : report.warnings) std::cerr << "warning: " << warning << '\n';
  std::string lines;
  for (const std::string& problem : report.problems) {
    const bool names_its_file =
        core::path_from_utf8(problem.substr(0, problem.find(": "))).is_absolute();
    lines += fmt::format("{}{}{}{}", lines.empty() ? "" : "\n", kNotValid,
                         names_its_file ? "" : name + ": ", problem);
  }
  if (!lines.empty()) throw config::Error(lines);
  const std::size_t count = report.warnings.size();
  std::cerr << name << " is valid"
            << (count == 0 ? "" : fmt::format(", with {} warning{}", count, count == 1 ? "" : "s"))
            << '\n';
}

void add_run_command(CLI::App& app, const Program& program) {
  CLI::App& run = *app.add_subcommand("run", "Serve in this console until Ctrl+C");
  run.add_option("--config", "The config file; without one, the defaults")->type_name("FILE");
  run.add_option("--echo", "Serve only TCP and UDP echo, on ports such as 7100-7129,8443")
      ->type_name("PORTS")
      ->excludes("--config");
  run.add_option("--address", R"(Where --echo listens; "*" lets other machines in)")
      ->type_name("ADDRESS")
      ->default_str("localhost")
      ->needs("--echo");
  const auto given = std::make_shared<ScriptsToRun>();
  if (program.runs_jobs) {
    run.description("Serve a config, or some scripts, in this console until Ctrl+C");
    run.add_option("SCRIPT", given->scripts, "Serve only these, to this machine, with no config")
        ->excludes("--config", "--echo");
    run.add_option("--port", given->port,
                   "The scripts' port; without one, 7011 or any that is free");
    given->add_to(run);
    for (const char* name : {"--port", "--python", "--powershell", "--command"}) {
      run.get_option(name)->needs("SCRIPT");
    }
  }
  run.callback([given, &run, &program] {
    if (!given->scripts.empty()) return run_scripts(program, *given);
    run_in_console(program, console_options(program, run));
  });
}

void add_server_commands(CLI::App& app, const Program& program) {
  add_run_command(app, program);
  if (program.runs_jobs) add_add_command(app, program);

  CLI::App& checker = *app.add_subcommand("check", "Validate a config and print its settings");
  checker.add_option("--config", "The config file; without one, the service's")->type_name("FILE");
  checker.add_option("--name", "The service's name")->type_name("NAME")->default_str(program.name);
  checker.callback([&] {
    const auto file = config_given_to(checker);
    check(program, file ? *file : installed_config(checker["--name"]->as<std::string>()));
  });

  app.add_subcommand("schema", "Print the config's JSON schema, for editors")->callback([] {
    std::cout << config::schema_text();
  });
}

// Puts the subcommands that have no heading yet under this one.
void put_under(CLI::App& app, const char* heading) {
  for (CLI::App* command : app.get_subcommands(nullptr)) {
    if (command->get_group() == app.get_group()) command->group(heading);
  }
}

// "help", "help run", "/?" and "run /?" all mean --help.
void spell_out_help(std::vector<std::string>& arguments) {
  if (arguments.empty()) return;
  const auto asks = [](const std::string& word) { return word == "/?" || word == "-?"; };
  if (asks(arguments.front()) || core::equal_ignoring_case(arguments.front(), "help")) {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  } else if (asks(arguments.back()) && (arguments.size() == 2 || arguments.front() == "key")) {
    arguments.back() = "--help";
  }
}

int report(const Program& program, const std::exception& error, int exit_code) {
  std::cerr << program.name << ": " << error.what() << '\n';
  return exit_code;
}

}  // namespace

int run_command_line(const Program& program, std::vector<std::string> arguments) {
  CLI::App app(program.runs_jobs ? kAbout : kAboutWithoutJobs, program.name);
  app.set_version_flag("--version", "tidepool " TIDEPOOL_VERSION);
  app.require_subcommand(0, 1);
  try {
    add_server_commands(app, program);
    add_key_command(app);
    put_under(app, "Serve and set up");
    add_service_commands(app, program);
    put_under(app, "Control the service");
    add_client_commands(app);
    put_under(app, "Call, test and measure");
    app.footer("For a command's options: " + program.name + " help COMMAND");
    spell_out_help(arguments);
    std::ranges::reverse(arguments);  // CLI11 takes them from the back.
    app.parse(arguments);
    if (!app.get_subcommands().empty()) return kSuccess;
    explain_bare_launch(app.help());
    return kBadInput;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  } catch (const config::Error& error) {
    return report(program, error, kBadInput);
  } catch (const UsageError& error) {
    return report(program, error, kBadInput);
  } catch (const std::exception& error) {
    return report(program, error, kFailure);
  }
}

}  // namespace tidepool::service
