#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/node.h"

// What a script says of itself, in any language. The readers report these facts, and draft.h alone
// decides what follows from them.
namespace tidepool::service::drafts {

// What the script does with an option's value.
enum class Use {
  read,    // Opens it as a file to read.
  write,   // Opens it as a file to write.
  folder,  // Lists it, or reads what is in it.
  fill,    // Makes it as a folder, or writes files in it.
  exists,  // Insists that it exists.
  alter,   // Deletes, moves or updates what it names.
  path,    // Treats it as a path in some other way.
  part,    // Puts it inside a path.
  passed,  // Gives it to another program as an argument.
  code,    // Runs it.
};

struct Option {
  // A `flag` is there or not, and a `boolean` takes true or false. No param can carry an `other`.
  enum class Kind { text, secret, integer, number, date, flag, boolean, path, other };

  // `several` and `fixed` values follow one spelling, and `repeated` ones each have their own.
  enum class Count { one, several, fixed, repeated };

  bool is_positional() const { return spelling.empty(); }
  bool has(Use use) const { return uses.contains(use); }

  std::string name;      // Empty if only running the script would tell.
  std::string spelling;  // Such as "--since".
  Kind kind = Kind::text;
  Count count = Count::one;
  bool required = false;
  bool exclusive = false;  // Some runs cannot take it, as when another option is given.

  // The default is "-" for a standard stream.
  std::optional<config::Node> default_value, min, max;
  std::vector<config::Node> choices;
  std::string help, metavar;
  std::set<Use> uses;
  std::string extension;  // Of what is written to it, if the writing call tells.
};

struct Command {
  std::string name;  // Empty for the script itself. Nested commands have a space between them.
  std::string description;
  std::vector<Option> options;
};

struct Declaration {
  // From a reader's JSON. Throws std::exception for any other text.
  static Declaration parse(std::string_view json);

  std::string description;
  std::vector<Command> commands;
  bool reads_stdin = false;
  bool has_unread_arguments = false;  // It takes some that it does not declare.
  bool expands_at_files = false;      // An argument such as @name stands for that file's content.
  bool emits_objects = false;

  // Of the relative paths in its own text: whether it reads any, and those that it writes, each
  // with whether every run does.
  bool uses_working_folder = false;
  std::map<std::string, bool> files_written;
};

}  // namespace tidepool::service::drafts
