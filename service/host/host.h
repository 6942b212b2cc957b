#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "service/program.h"
#include "service/runtime/runtime.h"

namespace CLI {
class App;
}

// What differs between Windows and Linux in how the program is launched and controlled.
namespace tidepool::service {

// Prepares the console and standard streams, and returns the arguments as UTF-8, less the first.
std::vector<std::string> enter_process(int argc, char** argv);

// The running executable's file name without its extension.
std::string executable_name();

// Shows `help` to someone who gave no arguments, and keeps a double-clicked window open.
void explain_bare_launch(const std::string& help);

// Serves in the console until Ctrl+C or a signal, having printed where it listens.
void run_in_console(const Program& program, const ServeOptions& options);

// The config file of the installed service with this name, or where its default would be.
std::filesystem::path installed_config(const std::string& name);

// Adds the subcommands that manage the installed service, and the hidden ones that the service
// manager and the installer call. Each reports failure by throwing.
void add_service_commands(CLI::App& app, const Program& program);

}  // namespace tidepool::service
