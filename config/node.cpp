#include "config/node.h"

#include <utility>

namespace tidepool::config {

Node Node::boolean(bool value) { return {.kind = Kind::boolean, .text = value ? "true" : "false"}; }

Node Node::number(std::int64_t value) {
  return {.kind = Kind::number, .text = std::to_string(value)};
}

Node Node::string(std::string_view text) {
  return {.kind = Kind::string, .text = std::string(text)};
}

Node Node::strings(std::span<const std::string_view> texts) {
  Node node = list();
  for (const std::string_view text : texts) node.children.push_back(string(text));
  return node;
}

const Node* Node::find(std::string_view name) const {
  for (const Node& child : children) {
    if (child.key == name) return &child;
  }
  return nullptr;
}

Node* Node::find(std::string_view name) {
  return const_cast<Node*>(std::as_const(*this).find(name));
}

Node& Node::set(std::string_view name, Node value) {
  value.key = name;
  Node* const existing = find(name);
  (existing ? *existing : children.emplace_back()) = std::move(value);
  return *this;
}

}  // namespace tidepool::config
