#include "service/drafts/declaration.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "config/document.h"

namespace tidepool::service::drafts {
namespace {

using config::Node;

// A member that is absent or null reads as empty.
const Node& member(const Node& object, std::string_view name) {
  static const Node absent = Node::list();
  const Node* found = object.find(name);
  return found != nullptr && found->kind != Node::Kind::null ? *found : absent;
}

bool is_true(const Node& object, std::string_view name) {
  return member(object, name).text == "true";
}

std::optional<Node> scalar_at(const Node& object, std::string_view name) {
  const Node& value = member(object, name);
  return value.is_container() ? std::nullopt : std::optional(value);
}

// An empty word gives the enum's first value.
template <typename Enum, std::size_t Size>
Enum named(const Node& word, const std::array<std::string_view, Size>& names) {
  if (word.text.empty()) return Enum{};
  const auto found = std::ranges::find(names, word.text);
  if (found == names.end()) throw std::runtime_error("a reader reported " + word.text);
  return static_cast<Enum>(found - names.begin());
}

Option read_option(const Node& from) {
  constexpr std::array<std::string_view, 9> kKinds = {
      "text", "secret", "integer", "number", "date", "flag", "boolean", "path", "other"};
  constexpr std::array<std::string_view, 4> kCounts = {"one", "several", "fixed", "repeated"};
  constexpr std::array<std::string_view, 10> kUses = {
      "read", "write", "folder", "fill", "exists", "alter", "path", "part", "passed", "code"};
  Option option{.name = member(from, "name").text,
                .spelling = member(from, "spelling").text,
                .kind = named<Option::Kind>(member(from, "kind"), kKinds),
                .count = named<Option::Count>(member(from, "count"), kCounts),
                .required = is_true(from, "required"),
                .exclusive = is_true(from, "exclusive"),
                .default_value = scalar_at(from, "default"),
                .min = scalar_at(from, "min"),
                .max = scalar_at(from, "max"),
                .help = member(from, "help").text,
                .metavar = member(from, "metavar").text,
                .extension = member(from, "extension").text};
  for (const Node& choice : member(from, "choices").children) {
    if (!choice.is_container() && choice.kind != Node::Kind::null) option.choices.push_back(choice);
  }
  for (const Node& use : member(from, "uses").children) option.uses.insert(named<Use>(use, kUses));
  return option;
}

}  // namespace

Declaration Declaration::parse(std::string_view json) {
  const Node root = config::parse_document(json, "the reader's report");
  Declaration script{.description = member(root, "description").text,
                     .reads_stdin = is_true(root, "reads_stdin"),
                     .has_unread_arguments = is_true(root, "has_unread_arguments"),
                     .expands_at_files = is_true(root, "expands_at_files"),
                     .emits_objects = is_true(root, "emits_objects"),
                     .uses_working_folder = is_true(root, "uses_working_folder")};
  for (const Node& from : member(root, "commands").children) {
    Command command{member(from, "name").text, member(from, "description").text};
    for (const Node& option : member(from, "options").children) {
      command.options.push_back(read_option(option));
    }
    script.commands.push_back(std::move(command));
  }
  for (const Node& file : member(root, "files_written").children) {
    script.files_written[file.key] = file.text == "true";
  }
  return script;
}

}  // namespace tidepool::service::drafts
