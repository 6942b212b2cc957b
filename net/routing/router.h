#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "net/routing/access.h"
#include "net/routing/server_settings.h"

namespace tidepool::net {

// A request that is ready to be served.
struct Routed {
  const Route* route = nullptr;
  std::string_view argument;
  std::string_view params;
  bool sent_as_data = false;
  const Key* key = nullptr;  // One of the settings', if the client used a key.
};

// Where one client's requests go, and whether it may send them. It knows no wire format, and is
// valid as long as what it is given.
class Router {
 public:
  Router(const ServerSettings& settings, const ListenerOptions& listener, const Access& access)
      : settings_(settings), listener_(listener), access_(access) {}

  Principal caller() const { return access_.principal(settings_); }

  // Whether the listener offers the verb to anyone.
  bool offers(std::string_view verb) const;

  // Whether the verb, in any letter case, is one of the settings'.
  bool is_command(std::string_view verb) const { return find_command(verb) != nullptr; }

  // Not RUN, nor a verb that is about runs.
  bool is_pool_verb(std::string_view verb) const;

  // Why this client may not use the verb, if so. The second is for the verbs of jobs and runs.
  std::optional<Error> check(std::string_view verb) const;
  std::optional<Error> check_use_of_runs(std::string_view verb) const;

  bool may_run(std::string_view job) const;
  std::optional<Error> check_job(std::string_view verb, std::string_view job) const;

  std::variant<Routed, Error> route(std::string_view verb, std::string_view argument) const;

  // Describes the job that `topic` names, or else lists what this client may ask for.
  std::string help(std::string_view topic) const;

 private:
  const Key* key() const { return access_.key(settings_); }
  const Command* find_command(std::string_view verb) const;
  std::optional<Error> check_listener(std::string_view verb) const;
  std::variant<Routed, Error> route_to_job(const Command& command, std::string_view argument) const;

  const ServerSettings& settings_;
  const ListenerOptions& listener_;
  const Access& access_;
};

}  // namespace tidepool::net
