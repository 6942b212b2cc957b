#pragma once

namespace CLI {
class App;
}

namespace tidepool::service {

// Adds `key new`, which prints a new secret and its lines for the config.
void add_key_command(CLI::App& app);

}  // namespace tidepool::service
