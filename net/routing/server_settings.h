#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/pool/packet.h"
#include "net/key.h"
#include "net/options.h"
#include "net/routing/deferred.h"
#include "net/routing/guesses.h"
#include "tidepool/handler.h"

namespace tidepool::net {

class Exchange;

// What serves a request of the work protocol: a handler on a pool, or else `defer`.
struct Route {
  Handler handler;
  std::shared_ptr<core::Executor> pool;
  std::function<Deferred(VerbCall)> defer;  // Called on an I/O thread.

  bool is_set() const { return handler || defer; }
};

// One of the jobs that a verb's first word selects.
struct Target {
  std::string name;  // Matched in any letter case. Its params may follow, after a "?".
  Route route;
  std::string help;  // For "HELP <name>".
};

// A verb of the work protocol, other than the protocol's own.
struct Command {
  std::string verb;   // In upper case.
  std::string usage;  // For HELP, such as "<ms>".
  Route route;        // If it is not set, the verb runs one of the jobs instead.

  // Offered only to clients that signed in or came by a loopback listener.
  std::vector<Target> jobs;

  // It is about the runs of jobs: offered to the same clients, and in HELP only if there is a job.
  bool serves_runs = false;
};

// One row of an HTTP listener's table. The first whose path and method fit serves the request.
struct HttpRoute {
  enum class OpenTo {
    signed_in,
    own_proof,  // `serve` finds out who asks.
    anyone,     // Also by a link from another site.
  };

  std::string_view path;     // "*" stands for one segment, and a final "**" for all the rest.
  std::string_view methods;  // As an Allow header lists them. If empty, `serve` checks.
  OpenTo open_to = OpenTo::signed_in;
  std::string_view verb;  // The verb of runs that it counts as, if any.

  // Called on an I/O thread, once the request's head has arrived.
  std::function<void(Exchange&)> serve;
};

// All that a reload can change. Immutable once in force; a request keeps the one it arrived under.
struct ServerSettings {
  std::vector<ListenerOptions> listeners;
  Limits limits;
  std::optional<std::string> token;
  std::vector<Key> keys;
  std::vector<Command> commands;
  Route echo;  // Has only a pool.
  AppSettings app;
  std::vector<HttpRoute> api;

  // A reload must pass it on to the new settings, so that wrong guesses are not forgotten.
  std::shared_ptr<Guesses> guesses = std::make_shared<Guesses>();

  bool has_secrets() const { return token || !keys.empty(); }
};

}  // namespace tidepool::net
