#include "service/host/commands.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <memory>

#include "config/config.h"
#include "core/format.h"
#include "core/text.h"
#include "service/host/host.h"
#include "service/monitoring/status_table.h"
#include "service/path_argument.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kMaxNameLength = 80;

bool is_name_character(char c) {
  c = core::to_lower(c);
  const bool beyond_ascii = static_cast<unsigned char>(c) >= 0x80;
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || beyond_ascii ||
         std::string_view("-_. ").find(c) != std::string_view::npos;
}

}  // namespace

void check_service_name(const std::string& name) {
  const auto may_be_at_edge = [](char c) { return c != '.' && c != ' ' && c != '-'; };
  if (name.empty() || name.size() > kMaxNameLength ||
      !std::ranges::all_of(name, is_name_character) || !may_be_at_edge(name.front()) ||
      !may_be_at_edge(name.back())) {
    throw UsageError(
        fmt::format("\"{}\" cannot name a service: use up to {} letters, digits and underscores, "
                    "with dots, hyphens or spaces only between them",
                    core::escape_controls(name), kMaxNameLength));
  }
}

void print_status(const ServiceCommand& command, const std::string& stats_json, bool with_heading) {
  const std::string_view line =
      std::string_view(stats_json).substr(0, stats_json.find_last_not_of("\r\n") + 1);
  std::cout << (command.json ? std::string(line) + '\n' : status_text(stats_json, with_heading))
            << std::flush;
  if (command.check && has_critical_trouble(stats_json)) {
    throw std::runtime_error("a trouble is critical");
  }
}

void show_status_of(const ServiceCommand& command, const Program& program) {
  if (command.http_listener) {
    return print_status(command, fetch_stats_from(*command.http_listener), /*with_heading=*/true);
  }
  const config::Settings settings = command.config
                                        ? config::load(*command.config, program.verb_names())
                                        : config::defaults(std::filesystem::current_path());
  const auto stats = fetch_stats(settings);
  if (!stats) {
    throw std::runtime_error(
        fmt::format("no server answers at the listeners of {}; if it runs elsewhere, name its http "
                    "listener with --to",
                    command.config ? core::to_utf8(*command.config) : "the default config"));
  }
  print_status(command, *stats, /*with_heading=*/true);
}

void add_service_commands(CLI::App& app, const Program& program) {
  using Action = ServiceCommand::Action;
  const auto command = std::make_shared<ServiceCommand>();  // The callbacks keep it alive.
  command->name = program.name;

  const auto add = [&](Action action, const char* word, const char* description) {
    CLI::App* subcommand = app.add_subcommand(word, description);
    subcommand->add_option("--name", command->name, "The service's name")->capture_default_str();
    subcommand->callback([command, action, &program] {
      check_service_name(command->name);
      command->action = action;
      if (action == Action::status && (command->http_listener || command->config)) {
        return show_status_of(*command, program);
      }
      execute(*command, program);
    });
    return subcommand;
  };
  const auto add_config = [&](CLI::App* subcommand,
                              const char* description =
                                  "Its config file; a default one is written if there is none") {
    subcommand->add_option_function<std::string>(
        "--config",
        [command = command.get()](const std::string& file) {
          command->config = path_argument("--config", file);
        },
        description);
  };
  const auto add_account = [&](CLI::App* subcommand) {
    return subcommand->add_option_function<std::string>(
        "--account",
        [command = command.get()](const std::string& name) { command->account = name; },
        "Run as this account instead of a virtual one of its own");
  };

  CLI::App* install = add(Action::install, "install", "Register the Windows service");
  add_config(install);
  CLI::Option* account = add_account(install);
  install
      ->add_flag("--password-stdin", command->password_from_input,
                 "Read the account's password from standard input")
      ->needs(account);

  add(Action::uninstall, "uninstall", "Stop and remove the service, keeping its config and logs");
  add(Action::start, "start", "Start the service and wait until it listens");
  add(Action::stop, "stop", "Stop the service once accepted work is done");
  add(Action::restart, "restart", "Stop the service, and start it again");
  add(Action::pause, "pause", "Stop taking new connections; existing ones go on");
  add(Action::resume, "resume", "Take new connections again")->alias("continue");
  add(Action::reload, "reload", "Apply the service's config file now");
  add(Action::apply, "apply", "Give the service a config and the files that it names")
      ->add_option("FILE", command->config_to_copy, "The config, in the folder of those files")
      ->required();
  CLI::App* status =
      add(Action::status, "status", "Show the state, any troubles, and the pools and jobs");
  status->add_option("--to", command->http_listener, "Ask this http listener, as HOST:PORT");
  add_config(status, "Ask the server that runs with this config file");
  status->add_flag("--json", command->json, "Print the status as JSON");
  status->add_flag("--check", command->check, "Exit with 1 while a trouble is critical");
  add(Action::repair, "repair", "Set up the service's folders and their permissions again");
  add(Action::firewall, "firewall", "Let other machines through Windows Firewall, or stop doing so")
      ->add_option_function<std::string>(
          "state",
          [command = command.get()](const std::string& state) {
            command->firewall_on = state == "on";
          },
          "on adds the rule, off removes it")
      ->required()
      ->transform(CLI::IsMember({"on", "off"}, CLI::ignore_case));

  // An empty group hides a subcommand from the help.
  add_config(add(Action::serve, "service", "")->group(""));
  CLI::App* set_up = add(Action::set_up, "msi-setup", "")->group("");
  set_up->add_option("--copy", command->config_to_copy);
  set_up->add_flag("--overwrite", command->overwrite_config);
  add_account(set_up);
  add(Action::clean_up, "msi-cleanup", "")->group("");
}

}  // namespace tidepool::service
