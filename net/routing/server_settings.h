#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/pool/gate.h"
#include "core/pool/packet.h"
#include "net/key.h"
#include "net/options.h"
#include "net/routing/answer.h"
#include "net/routing/guesses.h"
#include "net/routing/ticket.h"
#include "tidepool/handler.h"

namespace tidepool::net {

class Exchange;

// What runs a request, and where.
struct Route {
  Handler handler;
  std::shared_ptr<core::Executor> pool;
  std::shared_ptr<core::Gate> gate;  // May be null.

  // In place of all three, for a request that needs no worker.
  WaitingHandler waiting_handler;

  // For a waiting handler that only reads, and whose reply may be large: it is called once the
  // replies before it have gone, so that a connection holds one such reply at a time.
  bool starts_when_due = false;

  std::string content_type = "text/plain; charset=utf-8";  // Of its replies, over HTTP.

  // In place of the handler, for requests that are followed one by one. It needs a gate of its own.
  TicketOffice ticket_office;

  bool keeps_own_time = false;  // The pool's max_run does not apply. This too needs its own gate.

  bool has_handler() const { return handler || waiting_handler || ticket_office; }
};

// One of the things that a verb's first word selects, as RUN selects a job.
struct Target {
  std::string name;  // Matched in any letter case. The handler sees what follows it.
  Route route;
  std::string help;  // For "HELP <name>".

  // Why a request with these params is refused, if it is. It runs on I/O threads, before anything
  // is queued. Without it, the name takes no params.
  std::function<std::optional<std::string>(std::string_view query)> problem_with;
};

// A verb of the work protocol that runs on a pool.
struct Command {
  std::string verb;   // In upper case.
  std::string usage;  // For HELP, such as "<ms>".
  Route route;        // Without a handler, the verb runs one of the jobs instead.

  // Offered only to clients that signed in or came by a loopback listener.
  std::vector<Target> jobs;

  // It is about the runs of jobs: offered to the same clients, and in HELP only if there is a job.
  bool serves_runs = false;
};

// All that a reload can change. Immutable once in force; a request keeps the one it arrived under.
struct ServerSettings {
  std::vector<ListenerOptions> listeners;
  Limits limits;
  std::optional<std::string> token;
  std::vector<Key> keys;
  std::vector<Command> commands;
  Route echo;  // Has no handler.
  AppSettings app;

  // Answers a request to an api listener, on an I/O thread.
  std::function<void(Exchange&)> api;

  // The next settings must share it.
  std::shared_ptr<Guesses> guesses = std::make_shared<Guesses>();

  bool has_secrets() const { return token || !keys.empty(); }
};

}  // namespace tidepool::net
