#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tidepool::config {

// A JSON value. One from a file remembers its line, and keeps repeated keys so that they can be
// reported.
struct Node {
  enum class Kind { null, boolean, number, string, list, object };

  static Node null() { return {.kind = Kind::null, .text = "null"}; }
  static Node boolean(bool value);
  static Node number(std::int64_t value);
  static Node string(std::string_view text);
  static Node strings(std::span<const std::string_view> texts);
  static Node list() { return {.kind = Kind::list}; }
  static Node object() { return {.kind = Kind::object}; }

  bool is_container() const { return kind == Kind::list || kind == Kind::object; }

  // An object's member of exactly that name, or null.
  const Node* find(std::string_view name) const;
  Node* find(std::string_view name);

  // Adds or replaces a member of an object.
  Node& set(std::string_view name, Node value);

  Kind kind = Kind::null;
  std::size_t line = 1;
  std::string key;   // Its name in the enclosing object.
  std::string text;  // Unless it is a container.
  std::vector<Node> children;
  bool confidential = false;  // Its key is marked confidential() in the table of keys.
};

}  // namespace tidepool::config
