#include "config/object.h"

namespace tidepool::config {

Node object_schema() {
  return Node::object()
      .set("type", Node::string("object"))
      .set("additionalProperties", Node::boolean(false))
      .set("properties", Node::object());
}

void add_property(Node& object, std::string_view name, const char* description, const Node& schema,
                  bool required, const std::optional<Node>& default_value) {
  Node property = Node::object().set("description", Node::string(description));
  for (const Node& rule : schema.children) property.set(rule.key, rule);
  if (required) {
    if (!object.find("required")) object.set("required", Node::list());
    object.find("required")->children.push_back(Node::string(name));
  } else if (default_value && !default_value->is_container()) {
    property.set("default", *default_value);
  }
  object.find("properties")->set(name, std::move(property));
}

}  // namespace tidepool::config
