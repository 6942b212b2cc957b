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

  // Whether the verb, in any letter case, is one that runs on a pool.
  bool is_command(std::string_view verb) const { return find_command(verb) != nullptr; }

  // Why this client may not use the verb, if so. For verbs that need no pool.
  std::optional<Refusal> check(std::string_view verb) const;

  std::variant<Routed, Refusal> route(std::string_view verb, std::string_view argument) const;

  // Describes the job that `topic` names, or else lists what this client may ask for.
  std::string help(std::string_view topic) const;

 private:
  const Command* find_command(std::string_view verb) const;
  bool offers(std::string_view verb) const;
  std::variant<Routed, Refusal> route_to_job(const Command& command,
                                             std::string_view argument) const;

  const ServerSettings& settings_;
  const ListenerOptions& listener_;
  const Access& access_;
};

}  // namespace tidepool::net
