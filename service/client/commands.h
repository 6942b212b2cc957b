#pragma once

namespace CLI {
class App;
}

namespace tidepool::service {

// Adds the client commands. Each runs as its arguments are parsed, and reports failure by
// throwing. `app` must allow one subcommand at most, or a word to send could be taken for another.
void add_client_commands(CLI::App& app);

}  // namespace tidepool::service
