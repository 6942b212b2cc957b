#include "config/app.h"

namespace tidepool::config {
namespace {

using Kind = Node::Kind;

void collect_values(const Value& value, const std::string& path, AppSettings& app) {
  const std::string prefix = path.empty() ? path : path + '.';
  if (value.node().kind == Kind::object) {
    for (const Value& member : value.members(LetterCase::kept)) {
      collect_values(member, prefix + member.key(), app);
    }
  } else if (value.node().kind == Kind::list) {
    std::size_t index = 0;
    for (const Value& item : value.items()) {
      collect_values(item, prefix + std::to_string(index++), app);
    }
  } else if (value.node().kind != Kind::null) {
    app.values[path] = value.node().text;
  }
}

void read_app(const Value& object, const Context& /*in*/, AppSettings& app) {
  for (const Value& member : object.members(LetterCase::kept)) {
    collect_values(member, member.key(), app);
  }
  app.json = compact_json(object.node());
}

}  // namespace

Type<AppSettings> app() {
  return {read_app, [](const AppSettings& app) { return parse_document(app.json, "app"); },
          Node::object().set("type", Node::string("object"))};
}

}  // namespace tidepool::config
