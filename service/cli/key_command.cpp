#include "service/cli/key_command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "config/document.h"
#include "core/format.h"
#include "core/text.h"
#include "core/utc.h"
#include "net/secret.h"
#include "service/program.h"

namespace tidepool::service {
namespace {

struct NewKey {
  std::string name, expires;
  std::vector<std::string> jobs, verbs;
  bool sees_all_runs = false;
};

std::string as_json(const std::vector<std::string>& names) {
  config::Node list = config::Node::list();
  for (const std::string& name : names) list.children.push_back(config::Node::string(name));
  return config::compact_json(list);
}

void print_new_key(NewKey key) {
  const std::string& name = key.name;
  if (name.empty() || core::trim(name) != name || core::escape_controls(name) != name ||
      core::equal_ignoring_case(name, net::Key::kWebhook)) {
    throw UsageError("a key's name must not be empty or \"webhook\", or start or end with a space");
  }
  if (!key.expires.empty() && !core::parse_date(key.expires)) {
    throw UsageError("--expires takes a date such as 2030-12-31");
  }
  if (key.jobs.empty() && key.verbs.empty()) key.jobs.emplace_back(net::Key::kAll);
  std::string rights =
      fmt::format(R"("jobs": {}, "verbs": {})", as_json(key.jobs), as_json(key.verbs));
  if (key.sees_all_runs) rights += R"(, "see_runs": "all")";
  if (!key.expires.empty()) rights += fmt::format(R"(, "expires": "{}")", key.expires);

  // The prefix tells a secret from its digest at a glance.
  const std::string secret = "tp_" + net::new_secret();
  std::cout << fmt::format(
                   "The secret is shown only now. Give it to the caller:\n\n"
                   "{}\n\n"
                   "Paste the lines below, from the comma on, before the config's last }}.\n"
                   "If it has keys already, add the middle line to them instead.\n\n"
                   ", \"auth\": {{ \"keys\": {{\n"
                   "  {}: {{ \"sha256\": \"{}\", {} }}\n"
                   "}} }}\n",
                   secret, config::compact_json(config::Node::string(name)),
                   net::to_hex(net::sha256(secret)), rights)
            << std::flush;
  if (std::ranges::count(key.jobs, net::Key::kAll) > 0) {
    std::cerr << "note: this key opens every job, those added later too; --jobs A,B limits it\n";
  }
  if (net::Key{.expires = core::parse_date(key.expires)}.has_expired()) {
    std::cerr << fmt::format(
        "warning: this key has already expired, since {} is past in UTC; a server will refuse it\n",
        key.expires);
  }
}

}  // namespace

void add_key_command(CLI::App& app) {
  const auto key = std::make_shared<NewKey>();
  CLI::App& make = *app.add_subcommand("key", "Make keys for callers")
                        ->require_subcommand(1)
                        ->add_subcommand("new", "Print a new secret, and its lines for the config");
  make.add_option("name", key->name, "What the log and its runs will call it")->required();
  make.add_option("--jobs", key->jobs, "The jobs that it may run; with neither list, all")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  make.add_option("--verbs", key->verbs, "The other verbs that it may use")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  make.add_flag("--see-all-runs", key->sees_all_runs,
                "Let it read every caller's runs of its jobs");
  make.add_option("--expires", key->expires, "Its last day, in UTC")->type_name("YYYY-MM-DD");
  make.callback([key] { print_new_key(*key); });
}

}  // namespace tidepool::service
