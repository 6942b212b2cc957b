#pragma once

#include "service/program.h"

namespace CLI {
class App;
}

namespace tidepool::service {

// Adds `add`, which drafts a script's job file. `program` must outlive `app`.
void add_add_command(CLI::App& app, const Program& program);

}  // namespace tidepool::service
