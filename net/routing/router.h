#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "net/routing/access.h"
#include "net/routing/server_settings.h"

namespace tidepool::net {

// A request that is ready for a pool.
struct Routed {
  const Route* route = nullptr;
  std::string_view argument;
  std::string_view params;
  bool sent_as_data = false;
  bool depends_on_verb_alone = false;  // Any other argument would have gone the same way.
  const Key* key = nullptr;            // One of the settings', if the client used a key.
};

// Where one client's requests go, and whether it may send them. It knows no wire format, and is
// valid as long as what it is given.
class Router {
 public:
  Router(const ServerSettings& settings, const ListenerOptions& listener, const Access& access)
      : settings_(settings), listener_(listener), access_(access) {}

  // The name of the client's key; empty if it used none.
  std::string_view caller() const;

  // Whether the listener offers the verb to anyone.
  bool offers(std::string_view verb) const;

  // Whether the verb, in any letter case, is one of the settings'.
  bool is_command(std::string_view verb) const { return find_command(verb) != nullptr; }

  // Not RUN, nor a verb that is about runs.
  bool is_pool_verb(std::string_view verb) const;

  // Why this client may not use the verb, if so. The second is for the verbs of jobs and runs.
  std::optional<Refusal> check(std::string_view verb) const;
  std::optional<Refusal> check_use_of_runs(std::string_view verb) const;

  bool may_run(std::string_view job) const;

  std::variant<Routed, Refusal> route(std::string_view verb, std::string_view argument) const;

  // For a protocol that keeps a job's name apart from its params. The route is RUN's, whichever
  // verb is to be checked.
  std::variant<Routed, Refusal> route_job(std::string_view verb, std::string_view name,
                                          std::string_view params) const;

  // Describes the job that `topic` names, or else lists what this client may ask for.
  std::string help(std::string_view topic) const;

 private:
  const Key* key() const { return access_.key(settings_); }
  const Command* find_command(std::string_view verb) const;
  std::optional<Refusal> check_listener(std::string_view verb) const;
  std::variant<Routed, Refusal> route_to(const Target& job, std::string_view params,
                                         std::string_view argument) const;
  std::variant<Routed, Refusal> route_to_job(const Command& command,
                                             std::string_view argument) const;

  const ServerSettings& settings_;
  const ListenerOptions& listener_;
  const Access& access_;
};

}  // namespace tidepool::net
