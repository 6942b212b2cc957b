#pragma once

#include <functional>

namespace tidepool::bench {

using Dispatch = std::function<void(std::function<void()>)>;

// A plain Asio server for tidepool's four built-in verbs, with no limits or counters. It gives each
// request to `dispatch` to run, prints its loopback port as tidepool does, and serves until killed.
void serve(const Dispatch& dispatch);

}  // namespace tidepool::bench
