#pragma once

#include <string>
#include <vector>

#include "config/settings.h"
#include "net/options.h"
#include "service/program.h"

namespace tidepool::service {

// A command that gets a first reply from a server with these listeners, or an empty string.
// `netcat` says whether its reader can be expected to have one.
std::string line_to_try(const Program& program, const config::Settings& settings,
                        const std::vector<net::Listening>& listeners, bool netcat);

// The same for a server with no keys and no `verbs`.
inline std::string line_to_try(const Program& program, const std::vector<net::Listening>& listeners,
                               bool netcat) {
  return line_to_try(program, {}, listeners, netcat);
}

}  // namespace tidepool::service
