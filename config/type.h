#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "config/config.h"
#include "config/value.h"

// The types of value that a key may have. Each knows how it is read, shown and put in the schema.
namespace tidepool::config {

inline constexpr std::int64_t kLargestExact = (std::int64_t{1} << 53) - 1;  // In any JSON reader.

// What reading a file yields besides its settings. Settings has a member for each.
struct Findings {
  std::vector<std::string> warnings, advice;
  std::set<std::filesystem::path> secret_files;
};

// What a reader may consult besides its value.
struct Context {
  const Verbs& verbs;
  const std::filesystem::path& folder;  // That of the file being read.
  const Settings& settings;             // As far as they are read: keys are read in table order.
  const std::vector<Home>& homes;
  Findings& found;
};

template <typename T>
struct Type {
  // The last argument holds the default. Throws Error, through Value::fail.
  std::function<void(const Value&, const Context&, T&)> read;
  // JSON that reads back as the same setting, or nothing to leave the key out.
  std::function<std::optional<Node>(const T&)> show;
  Node schema;
  std::vector<Home> homes;  // The objects within it.
};

// Reads the name of a map's entry.
using ReadName = std::function<std::string(const Value& entry, const Context&)>;

// Text, which `read` checks and puts in its standard form. By default, any text as it is.
Type<std::string> text(std::function<std::string(const Value&, const Context&)> read = {});

Type<bool> boolean();

Type<std::chrono::sys_days> date();

// Absolute once read.
Type<std::filesystem::path> path();

Type<std::chrono::milliseconds> milliseconds(std::int64_t min);
Type<std::chrono::milliseconds> milliseconds(std::int64_t min, std::int64_t max);

Node whole_number_schema(std::int64_t min, std::int64_t max);
Node keyword_schema(Words names);
Node or_type(Node schema, std::string_view type);
Node or_null(Node schema);

template <typename Integer = std::size_t>
Type<Integer> whole_number(std::int64_t min, std::int64_t max) {
  return {[=](const Value& value, const Context&, Integer& setting) {
            setting = static_cast<Integer>(value.number(min, max));
          },
          [](Integer setting) { return Node::number(static_cast<std::int64_t>(setting)); },
          whole_number_schema(min, max)};
}

// `names` are in the order of the enumeration, and must outlive the table. `what` is as in "a
// pool".
template <typename Enum>
Type<Enum> keyword(Words names, const char* what) {
  return {[=](const Value& value, const Context&, Enum& setting) {
            setting = static_cast<Enum>(value.one_of(names, what));
          },
          [=](Enum setting) { return Node::string(names[static_cast<std::size_t>(setting)]); },
          keyword_schema(names)};
}

// With `if_empty`, an empty list is refused in those words.
template <typename T>
Type<std::vector<T>> list_of(const Type<T>& item, const char* if_empty = nullptr) {
  Node schema = Node::object().set("type", Node::string("array")).set("items", item.schema);
  if (if_empty) schema.set("minItems", Node::number(1));
  return {
      [read = item.read, if_empty](const Value& list, const Context& in, std::vector<T>& items) {
        items.clear();
        for (const Value& value : list.items()) read(value, in, items.emplace_back());
        if (items.empty() && if_empty) list.fail(if_empty);
      },
      [show = item.show](const std::vector<T>& items) {
        Node list = Node::list();
        for (const T& one : items) list.children.push_back(show(one).value_or(Node::null()));
        return list;
      },
      std::move(schema), item.homes};
}

// An object whose keys are names of the user's choosing. Entries of the default stay unless named.
template <typename T>
Type<std::map<std::string, T>> map_of(const ReadName& name, const Type<T>& entry) {
  using Map = std::map<std::string, T>;
  return {
      [=, read = entry.read](const Value& object, const Context& in, Map& entries) {
        for (const Value& value : object.members()) {
          read(value, in, entries[name(value, in)]);
        }
      },
      [show = entry.show](const Map& entries) {
        Node object = Node::object();
        for (const auto& named : entries) {
          object.children.push_back(show(named.second).value_or(Node::null()));
          object.children.back().key = named.first;
        }
        return object;
      },
      Node::object().set("type", Node::string("object")).set("additionalProperties", entry.schema),
      entry.homes};
}

// Empty if its key is absent, and then not shown.
template <typename T>
Type<std::optional<T>> optional(const Type<T>& type) {
  return {[read = type.read](const Value& value, const Context& in, std::optional<T>& setting) {
            read(value, in, setting.emplace());
          },
          [show = type.show](const std::optional<T>& setting) {
            return setting ? show(*setting) : std::nullopt;
          },
          type.schema, type.homes};
}

// Empty if its key is absent or null, and then shown as null.
template <typename T>
Type<std::optional<T>> nullable(const Type<T>& type) {
  return {[read = type.read](const Value& value, const Context& in, std::optional<T>& setting) {
            setting.reset();
            if (value.node().kind != Node::Kind::null) read(value, in, setting.emplace());
          },
          [show = type.show](const std::optional<T>& setting) {
            return setting ? show(*setting) : Node::null();
          },
          or_null(type.schema), type.homes};
}

// Not shown while it is empty or false.
template <typename T>
Type<T> unless_empty(Type<T> type) {
  type.show = [show = type.show](const T& setting) {
    return setting == T{} ? std::nullopt : show(setting);
  };
  return type;
}

// `type`, and then a rule about the whole value: rule(value, context, setting) may fail or adjust.
template <typename T, typename Rule>
Type<T> checked(Type<T> type, Rule rule) {
  type.read = [read = type.read, rule](const Value& value, const Context& in, T& setting) {
    read(value, in, setting);
    rule(value, in, setting);
  };
  return type;
}

}  // namespace tidepool::config
