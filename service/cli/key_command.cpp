#include "service/cli/key_command.h"

#include <iostream>

#include "config/document.h"
#include "core/format.h"
#include "core/text.h"
#include "net/secret.h"
#include "service/program.h"

namespace tidepool::service {
namespace {

std::string as_json(const std::vector<std::string>& names) {
  config::Node list = config::Node::list();
  for (const std::string& name : names) list.children.push_back(config::Node::string(name));
  return config::compact_json(list);
}

}  // namespace

void print_new_key(const std::string& name, std::vector<std::string> jobs,
                   const std::vector<std::string>& verbs) {
  if (name.empty() || core::trim(name) != name || core::escape_controls(name) != name ||
      core::equal_ignoring_case(name, net::Key::kWebhook)) {
    throw UsageError("a key's name must not be empty or \"webhook\", or start or end with a space");
  }
  if (jobs.empty() && verbs.empty()) jobs.emplace_back(net::Key::kAll);
  // The prefix tells it from its digest at a glance.
  const std::string secret = "tp_" + net::new_secret();
  std::cout << fmt::format(
      "The secret is shown only now. Give it to the caller:\n\n"
      "{}\n\n"
      "Add this to the config, or its inner line to the keys that are there:\n\n"
      "\"auth\": {{ \"keys\": {{\n"
      "  {}: {{ \"sha256\": \"{}\", \"jobs\": {}, \"verbs\": {} }}\n"
      "}} }}\n",
      secret, config::compact_json(config::Node::string(name)), net::to_hex(net::sha256(secret)),
      as_json(jobs), as_json(verbs));
}

}  // namespace tidepool::service
