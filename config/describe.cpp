// Settings as text for people: the output of check, the log's account of a reload, and the schema.

#include <algorithm>
#include <set>

#include "config/config.h"
#include "config/keys.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using Kind = Node::Kind;
using Changes = std::vector<std::string>;

constexpr auto kSecretWords =
    words("token", "secret", "passw", "pwd", "credential", "apikey", "api_key", "private");

Node tree_of(const Settings& settings) { return config_type().show(settings).value_or(Node{}); }

void hide(Node& node) {
  node.kind = Kind::string;
  node.text = kHidden;
  node.children.clear();
}

// The values that are hidden wherever they stand in a confidential key.
std::set<std::string_view> secrets_of(const Settings& settings) {
  std::set<std::string_view> secrets;
  if (settings.token) secrets.insert(*settings.token);
  for (const auto& [name, job] : settings.jobs)
    secrets.insert(job.secrets.begin(), job.secrets.end());
  secrets.erase("");
  return secrets;
}

bool looks_secret(const Node& node, const std::set<std::string_view>& secrets) {
  if (node.key == "secret" && node.kind == Kind::boolean) return false;  // That of a param.
  const std::string name = core::to_lower(node.key);
  const auto in_name = [&](std::string_view word) { return name.find(word) != name.npos; };
  const auto in_text = [&](std::string_view word) { return node.text.find(word) != word.npos; };
  return (node.kind != Kind::null && std::ranges::any_of(kSecretWords, in_name)) ||
         (node.kind == Kind::string && std::ranges::any_of(secrets, in_text));
}

void hide_secrets(Node& node, const std::set<std::string_view>& secrets, bool in_confidential) {
  in_confidential = in_confidential || node.confidential;
  if (in_confidential && looks_secret(node, secrets)) hide(node);
  for (Node& child : node.children) hide_secrets(child, secrets, in_confidential);
}

bool holds_confidential(const Node& node) {
  return node.confidential || std::ranges::any_of(node.children, holds_confidential);
}

void hide_confidential(Node& node) {
  if (node.confidential) hide(node);
  for (Node& child : node.children) hide_confidential(child);
}

std::string for_log(Node node) {
  hide_confidential(node);
  return compact_json(node);
}

void list_missing(const Node& from, const Node& in, const std::string& phrase, Changes& changes) {
  std::vector<std::string> present;
  present.reserve(in.children.size());
  for (const Node& item : in.children) present.push_back(compact_json(item));
  for (const Node& item : from.children) {
    if (std::ranges::count(present, compact_json(item)) == 0) {
      changes.push_back(phrase + for_log(item));
    }
  }
}

void compare(const Node& before, const Node& after, const std::string& path, Changes& changes);

void compare_members(const Node& before, const Node& after, const std::string& prefix,
                     Changes& changes) {
  for (const Node& old : before.children) {
    if (!after.find(old.key)) changes.push_back(prefix + old.key + ": removed");
  }
  for (const Node& member : after.children) {
    if (const Node* old = before.find(member.key)) {
      compare(*old, member, prefix + member.key, changes);
    } else {
      changes.push_back(prefix + member.key + ": added" +
                        (holds_confidential(member) ? "" : " as " + for_log(member)));
    }
  }
}

void compare(const Node& before, const Node& after, const std::string& path, Changes& changes) {
  if (compact_json(before) == compact_json(after)) return;
  if (before.confidential) {
    changes.push_back(path + (before.kind == Kind::null  ? ": set"
                              : after.kind == Kind::null ? ": removed"
                                                         : ": changed"));
  } else if (before.kind == Kind::list && after.kind == Kind::list) {
    list_missing(before, after, path + ": removed ", changes);
    list_missing(after, before, path + ": added ", changes);
  } else if (before.kind == Kind::object && after.kind == Kind::object) {
    compare_members(before, after, path + '.', changes);
  } else {
    changes.push_back(fmt::format("{}: {} -> {}", path, for_log(before), for_log(after)));
  }
}

}  // namespace

std::string to_json(const Settings& settings) {
  Node tree = tree_of(settings);
  hide_secrets(tree, secrets_of(settings), false);
  return indented_json(tree);
}

Changes describe_changes(const Settings& before, const Settings& after) {
  Changes changes;
  compare_members(tree_of(before), tree_of(after), "", changes);
  return changes;
}

std::string schema_text() {
  Node schema = Node::object();
  schema.set("$schema", Node::string("http://json-schema.org/draft-07/schema#"))
      .set("title", Node::string("tidepool"))
      .set("allowComments", Node::boolean(true))
      .set("description", Node::string("Settings of a tidepool server. Every key is optional."));
  for (const Node& rule : config_type().schema.children) schema.set(rule.key, rule);
  return indented_json(schema) + '\n';
}

}  // namespace tidepool::config
