#include "config/type.h"

#include "config/paths.h"
#include "config/variable.h"
#include "core/format.h"
#include "core/text.h"
#include "core/utc.h"

namespace tidepool::config {
namespace {

constexpr std::int64_t kMaxMilliseconds = 2'147'483'647;

Node schema_of(std::string_view type) { return Node::object().set("type", Node::string(type)); }

void warn_of_variable(const Value& value, const Context& in, const std::filesystem::path& path) {
  const std::string_view variable = variable_in(value.text());
  if (variable.empty()) return;
  in.found.warnings.push_back(
      fmt::format("{}: {} is not expanded, so the path is {}; write it in full, or relative to the "
                  "config's folder",
                  value.where(), variable, core::to_utf8(path)));
}

}  // namespace

Type<std::string> text(std::function<std::string(const Value&, const Context&)> read) {
  return {[read = std::move(read)](const Value& value, const Context& in, std::string& setting) {
            setting = read ? read(value, in) : value.text();
          },
          Node::string, schema_of("string")};
}

Type<bool> boolean() {
  return {[](const Value& value, const Context&, bool& setting) { setting = value.boolean(); },
          Node::boolean, schema_of("boolean")};
}

Type<std::chrono::sys_days> date() {
  return {[](const Value& value, const Context&, std::chrono::sys_days& setting) {
            const auto day = core::parse_date(core::trim(value.text()));
            if (!day) value.fail(shown(value.text()) + " is not a date; write it like 2026-03-02");
            setting = *day;
          },
          [](std::chrono::sys_days setting) { return Node::string(core::utc_text(setting)); },
          schema_of("string").set("format", Node::string("date"))};
}

Type<std::filesystem::path> path() {
  return {[](const Value& value, const Context& in, std::filesystem::path& setting) {
            setting = read_path(value, in.folder);
            warn_of_variable(value, in, setting);
          },
          [](const std::filesystem::path& setting) { return Node::string(core::to_utf8(setting)); },
          schema_of("string")};
}

Type<std::chrono::milliseconds> milliseconds(std::int64_t min) {
  return milliseconds(min, kMaxMilliseconds);
}

Type<std::chrono::milliseconds> milliseconds(std::int64_t min, std::int64_t max) {
  return {[min, max](const Value& value, const Context&, std::chrono::milliseconds& setting) {
            setting = std::chrono::milliseconds(value.number(min, max));
          },
          [](std::chrono::milliseconds setting) { return Node::number(setting.count()); },
          whole_number_schema(min, max)};
}

Node whole_number_schema(std::int64_t min, std::int64_t max) {
  return schema_of("integer").set("minimum", Node::number(min)).set("maximum", Node::number(max));
}

Node keyword_schema(Words names) { return Node::object().set("enum", Node::strings(names)); }

Node or_type(Node schema, std::string_view type) {
  if (const Node* old = schema.find("type")) {
    Node types = old->kind == Node::Kind::list ? *old : Node::strings(words(old->text));
    types.children.push_back(Node::string(type));
    schema.set("type", std::move(types));
  }
  return schema;
}

Node or_null(Node schema) {
  if (Node* choices = schema.find("enum")) choices->children.push_back(Node::null());
  return or_type(std::move(schema), "null");
}

}  // namespace tidepool::config
