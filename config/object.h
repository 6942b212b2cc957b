#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "config/type.h"

// An object with fixed keys, as a table with a row for each.
namespace tidepool::config {

// One row: a key of the object that is read into an Owner.
template <typename Owner>
struct Key {
  // The object is refused in these words if the key is absent.
  Key required(const char* advice) && {
    if_missing = advice;
    return std::move(*this);
  }

  // Sets a default that depends on the config's folder or on earlier rows.
  Key by_default(void (*set)(const Context&, Owner&)) && {
    set_default = set;
    return std::move(*this);
  }

  // The key is refused in these words unless the earlier rows meet the condition.
  Key only_if(bool (*condition)(const Owner&), const char* advice) && {
    type.read = [=, read = type.read](const Value& value, const Context& in, Owner& owner) {
      if (!condition(owner)) value.fail(advice);
      read(value, in, owner);
    };
    return std::move(*this);
  }

  // It is a secret or may hold one. The log, which ordinary users can read, never has its value,
  // and check hides whatever in it is named like a secret or holds the token.
  Key confidential() && {
    type.show = [show = type.show](const Owner& owner) {
      std::optional<Node> node = show(owner);
      if (node) node->confidential = true;
      return node;
    };
    return std::move(*this);
  }

  std::string_view name;
  const char* description;
  Type<Owner> type;
  const char* if_missing = nullptr;
  void (*set_default)(const Context&, Owner&) = nullptr;
};

template <typename Owner, typename T>
Key<Owner> key(std::string_view name, T Owner::*member, const Type<T>& type,
               const char* description) {
  return {name,
          description,
          {[member, read = type.read](const Value& value, const Context& in, Owner& owner) {
             read(value, in, owner.*member);
           },
           [member, show = type.show](const Owner& owner) { return show(owner.*member); },
           type.schema, type.homes}};
}

// A key whose value is the owner itself, for a level of the file that has no struct of its own.
template <typename Owner>
Key<Owner> key(std::string_view name, Type<Owner> type, const char* description) {
  return {name, description, std::move(type)};
}

// The schema of an object that has no keys yet, and the adding of one.
Node object_schema();
void add_property(Node& object, std::string_view name, const char* description, const Node& schema,
                  bool required, const std::optional<Node>& default_value);

// `place` tells someone where a misplaced key goes. Defaults are those of Owner's members.
template <typename Owner>
Type<Owner> object(std::string_view place, const std::vector<Key<Owner>>& keys) {
  Type<Owner> type{.schema = object_schema(), .homes = {{place, {}}}};
  for (const Key<Owner>& key : keys) {
    type.homes.front().keys.push_back(key.name);
    type.homes.insert(type.homes.end(), key.type.homes.begin(), key.type.homes.end());
    add_property(type.schema, key.name, key.description, key.type.schema, key.if_missing != nullptr,
                 key.set_default ? std::nullopt : key.type.show(Owner{}));
  }
  type.read = [keys, names = type.homes.front().keys](const Value& value, const Context& in,
                                                      Owner& owner) {
    value.require_keys_among(names, in.homes);
    for (const Key<Owner>& key : keys) {
      if (const auto member = value.find(key.name)) {
        key.type.read(*member, in, owner);
      } else if (key.if_missing) {
        value.fail(key.if_missing);
      } else if (key.set_default) {
        key.set_default(in, owner);
      }
    }
  };
  type.show = [keys](const Owner& owner) {
    Node node = Node::object();
    for (const Key<Owner>& key : keys) {
      if (auto member = key.type.show(owner)) node.set(key.name, std::move(*member));
    }
    return node;
  };
  return type;
}

}  // namespace tidepool::config
