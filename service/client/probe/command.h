#pragma once

namespace CLI {
class App;
}

namespace tidepool::service::probe {

// Adds the subcommand `probe`, which runs as its arguments are parsed.
void add_command(CLI::App& app);

}  // namespace tidepool::service::probe
