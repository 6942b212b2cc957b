#include "service/drafts/draft.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "config/document.h"
#include "core/format.h"
#include "core/text.h"
#include "service/drafts/param.h"
#include "service/drafts/role.h"
#include "service/program.h"

namespace tidepool::service::drafts {
namespace {

using config::Node;
using Kind = Option::Kind;
using Count = Option::Count;
using Language = Script::Language;

// One word, or a nested list of several.
Node group_of(const std::vector<std::string>& words) {
  if (words.size() == 1) return Node::string(words.front());
  Node list = Node::list();
  for (const std::string& word : words) list.children.push_back(Node::string(word));
  return list;
}

// Forward slashes need no escaping, and Windows takes them too.
std::string written_path(const std::filesystem::path& path, const std::filesystem::path& folder,
                         std::string_view prefix) {
  const std::filesystem::path within = path.lexically_relative(folder);
  const bool is_inside = !folder.empty() && within.has_filename() && *within.begin() != "..";
  const std::u8string text = (is_inside ? within : path).generic_u8string();
  return std::string(is_inside ? prefix : "").append(text.begin(), text.end());
}

bool is_log(std::string_view file) { return file.ends_with(".log") || file.starts_with("log"); }

class Drafter {
 public:
  Drafter(const Script& script, const Declaration& declared, const DraftOptions& options)
      : script_(script), declared_(declared), options_(options) {}

  Draft make() {
    description_ = declared_.description;
    std::vector<std::string> subcommands;
    for (const Command& command : declared_.commands) {
      if (!command.name.empty()) subcommands.push_back(command.name);
      for (const Option& option : command.options) note_path_option(option);
    }
    const std::string chosen =
        options_.command.empty() && subcommands.size() == 1 ? subcommands[0] : options_.command;
    if (!chosen.empty() && std::ranges::count(subcommands, chosen) == 0) {
      throw UsageError(fmt::format("--command: the script has no command \"{}\"; it has {}", chosen,
                                   subcommands.empty() ? "none" : listed(subcommands)));
    }

    add_launcher();
    add_command("");
    for (std::size_t end = 0; end < chosen.size();) {
      const std::size_t start = end == 0 ? 0 : end + 1;
      end = std::min(chosen.find(' ', start), chosen.size());
      command_.children.push_back(Node::string(chosen.substr(start, end - start)));
      add_command(chosen.substr(0, end));
    }
    if (chosen.empty() && !subcommands.empty()) offer_subcommands(subcommands);
    if (declared_.has_unread_arguments && !is_function()) {
      draft_.notes.emplace_back(
          R"(Any arguments that it takes without declaring them are for you to add: "{name}" in )"
          R"("command", and "name": { "type": "integer" } or the like in "params".)");
    }
    write_job();
    return std::move(draft_);
  }

 private:
  static std::string listed(const std::vector<std::string>& names) {
    std::string text;
    for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
    return text;
  }

  bool is_function() const { return !script_.function.empty(); }

  void note_path_option(const Option& option) {
    const Role role = role_of(option);
    has_path_operand_ = has_path_operand_ || (option.is_positional() && role != Role::value);
    const bool replaces_stdin = option.required || option.is_positional() ||
                                defaults_to_stream(option) || is_named_as_input(option);
    if (role == Role::upload && replaces_stdin) has_main_upload_ = true;
  }

  void add_launcher() {
    for (const std::string& word : script_.launcher) {
      const bool is_program = command_.children.empty();
      command_.children.push_back(Node::string(
          is_program ? written_path(core::path_from_utf8(word), options_.job_folder, "./") : word));
    }
    const char* here = script_.launcher.empty() ? "./" : "{@here}/";
    command_.children.push_back(
        Node::string(written_path(script_.file, options_.job_folder, here)));
  }

  // The positional arguments come first, where no option that takes a list can swallow them.
  void add_command(const std::string& name) {
    const auto command = std::ranges::find(declared_.commands, name, &Command::name);
    if (command == declared_.commands.end()) return;
    if (!command->description.empty()) description_ = command->description;
    if (is_function()) {
      for (const Option& option : command->options) add_argument(option);
      return;
    }
    add_positionals(command->options);
    for (const Option& option : command->options) {
      if (!option.is_positional()) add_option(option);
    }
  }

  // A script matches positional values by their order, so one too many or too few could put a
  // caller's text where a path belongs. Hence an optional one is left out if one before it is, and
  // is made required if its absence would shift another.
  void add_positionals(const std::vector<Option>& options) {
    const bool has_open_place = std::ranges::any_of(options, [&](const Option& option) {
      return option.is_positional() && !option.required && !objection_to(option).empty();
    });
    std::vector<Option> kept;
    bool after_a_gap = false;
    for (const Option& option : options) {
      if (!option.is_positional()) continue;
      std::string why = objection_to(option);
      if (why.empty()) why = objection_to_place(option, kept, has_open_place);
      if (after_a_gap && !option.required) why = "it follows one that is.";
      if (why.empty()) {
        kept.push_back(option);
      } else {
        leave_out(option, why);
        after_a_gap = true;
      }
    }
    parent_has_open_place_ = parent_has_open_place_ || after_a_gap;
    const bool list_fills_places = has_path_operand_ && std::ranges::any_of(kept, takes_list);
    for (auto one = kept.begin(); one != kept.end(); ++one) {
      const bool moves_others = (list_fills_places && !takes_list(*one)) ||
                                !std::all_of(one + 1, kept.end(), std::mem_fn(&Option::required));
      if (moves_others && param_for(*one, role_of(*one)).find("default") == nullptr) {
        one->required = true;
      }
      offer(*one);
    }
  }

  static bool takes_list(const Option& option) { return option.count != Count::one; }

  std::string objection_to_place(const Option& option, const std::vector<Option>& before,
                                 bool has_open_place) const {
    if (parent_has_open_place_ || (has_open_place && takes_list(option))) {
      return "a value of it could take the place of an argument that is left out. Give that one "
             "a fixed value, and then write this one's param.";
    }
    const bool follows_paths = std::ranges::any_of(
        before, [](const Option& one) { return takes_list(one) && role_of(one) != Role::value; });
    if (follows_paths && role_of(option) == Role::value &&
        (takes_list(option) || !option.required)) {
      return "a value of it could be taken for one of the paths before it. Give it a fixed one.";
    }
    return {};
  }

  void add_option(const Option& option) {
    if (const std::string why = objection_to(option); why.empty()) {
      offer(option);
    } else {
      leave_out(option, why);
    }
  }

  void add_argument(const Option& argument) {
    if (core::equal_ignoring_case(argument.name, "body")) {
      takes_body_ = true;
    } else {
      add_option(argument);
    }
  }

  static std::string label_of(const Option& option) {
    if (option.name.empty()) return "An option whose name is worked out as the script runs";
    return option.is_positional() ? "The argument " + option.name : option.spelling;
  }

  void leave_out(const Option& option, const std::string& why) {
    const bool is_needed = option.required;
    (is_needed ? draft_.gaps : draft_.notes)
        .push_back(fmt::format("{} is {} {}", label_of(option),
                               is_needed ? "required, but" : "left out, since", why));
  }

  // Why it is not safe to offer, and what to write instead. Empty if it is safe.
  std::string objection_to(const Option& option) const {
    const std::string name = param_name_of(option);
    const auto words = [&](const std::string& value) {
      return config::compact_json(option.is_positional() ? Node::string(value)
                                                         : group_of({option.spelling, value}));
    };
    const Role role = role_of(option);
    const bool is_result = role == Role::result_file || role == Role::result_folder;
    if (role == Role::unsupported) return "no param can carry its value. Give it a fixed one.";
    if (role == Role::code) {
      return R"(the script runs it as code. Give it a fixed value, or a param with "choices".)";
    }
    if (is_function() && (is_result || role == Role::unclear_path)) {
      return fmt::format(
          R"(it may name a path on the server. For a file to read, write "{0}": {{ "type": "file" }})"
          R"( in "params"; if it is no path, "{0}": {{}}. Results go in the folder TIDEPOOL_OUT.)",
          name);
    }
    if (role == Role::unclear_path) {
      return fmt::format(
          R"(it may name a path on the server. In "command", write {} for a fixed path, {} for a )"
          R"(result, or {} with the param "{}": {{ "type": "file" }} for an upload, or "{}": {{}} )"
          "if it is no path.",
          words("PATH"), words("{@out}/NAME"), words('{' + name + '}'), name, name);
    }
    if (is_result && !option.required && (defaults_to_stream(option) || option.exclusive)) {
      return fmt::format(R"(the script can do without it. For a result, write {} in "command".)",
                         words("{@out}/NAME"));
    }
    if (role == Role::upload && declared_.reads_stdin && !has_main_upload_ && !is_function()) {
      return fmt::format(
          R"(a job that reads standard input takes no uploads. For a fixed path, write {} in )"
          R"("command".)",
          words("PATH"));
    }
    const bool is_text = role == Role::value && option.kind == Kind::text && option.choices.empty();
    if (is_text && declared_.expands_at_files && !joins_its_value(option)) {
      return R"(the script reads a file in place of @NAME. Write a param of "type": "name".)";
    }
    if (option.count == Count::fixed && has_path_operand_ && !is_function()) {
      return "a value too many would be taken for a path. Write a param for each of its values.";
    }
    return {};
  }

  // As --title={title}, a value may begin with a dash.
  static bool joins_its_value(const Option& option) {
    return option.spelling.starts_with("--") &&
           (option.count == Count::one || option.count == Count::repeated);
  }

  void offer(const Option& option) {
    const Role role = role_of(option);
    std::string value = "{@out}";
    if (role == Role::result_folder) {
      has_result_folder_ = true;
    } else if (role == Role::result_file) {
      value += '/' + add_result(option);
    } else {
      value = '{' + add_param(option, role) + '}';
    }
    if (is_function()) return;

    const bool is_value = role == Role::value;
    std::vector<std::string> words = {option.spelling, value};
    if (option.is_positional()) {
      words = {value};
    } else if (option.kind == Kind::boolean && script_.language == Language::powershell) {
      words = {option.spelling + ':' + value};
    } else if (option.count == Count::repeated) {
      words = {option.spelling + (option.spelling.size() > 2 ? "=" : "") + value};
    } else if (is_value && option.kind != Kind::flag && joins_its_value(option)) {
      words = {option.spelling + '=' + value};
    }
    // A word with an optional param stands in a list of its own, which shows that it may be absent.
    Node group = group_of(words);
    if (!option.required && !group.is_container() && !value.starts_with("{@")) {
      group = Node{.kind = Node::Kind::list, .children = {group}};
    }
    command_.children.push_back(std::move(group));
  }

  std::string add_param(const Option& option, Role role) {
    std::string name = param_name_of(option);
    for (int number = 2; params_.find(name) != nullptr; ++number) {
      name = fmt::format("{}_{}", param_name_of(option), number);
    }
    Option offered = option;
    if (is_function() && option.kind == Kind::flag && option.count != Count::one) {
      offered.kind = Kind::boolean;
    }
    params_.set(name, param_for(offered, role));
    has_upload_ = has_upload_ || role == Role::upload;
    return name;
  }

  std::string add_result(const Option& option) {
    std::string file = result_name_of(option);
    while (std::ranges::count(results_, file) > 0) file.insert(0, param_name_of(option) + '-');
    results_.push_back(file);
    const bool is_always_written = option.default_value && option.has(Use::write) && !is_log(file);
    if (option.required || option.is_positional() || is_named_as_output(option) ||
        is_always_written) {
      main_results_.push_back(file);
    }
    return file;
  }

  // Each command has options of its own, so one job can offer only those that need none.
  void offer_subcommands(const std::vector<std::string>& names) {
    Option choice{.name = "command", .required = true};
    for (const Command& command : declared_.commands) {
      const bool is_plain =
          !command.name.empty() && command.name.find_first_of(" ?") == std::string::npos;
      if (is_plain && std::ranges::none_of(command.options, &Option::required)) {
        choice.choices.push_back(Node::string(command.name));
      }
    }
    if (!choice.choices.empty()) offer(choice);
    (choice.choices.empty() ? draft_.gaps : draft_.notes)
        .push_back(fmt::format("It has the commands {}. For a job with the options of one, add it "
                               "with --command and --name.",
                               listed(names)));
  }

  // A script that saves files under names of its own does so in its working folder.
  std::string working_folder() {
    const auto& written = declared_.files_written;
    if (written.empty() || declared_.uses_working_folder || is_function()) {
      return written_path(script_.file.parent_path(), options_.job_folder, "");
    }
    draft_.notes.emplace_back(
        "It writes files in its working folder, so each run has an empty one, and they are "
        "results.");
    const auto& [file, always] = *written.begin();
    if (written.size() == 1 && always && main_results_.empty() && is_plain_file_name(file) &&
        !is_log(file)) {
      main_results_.push_back(file);
    }
    return "{@out}";
  }

  void write_job() {
    Node& job = draft_.job;
    if (const std::string about = summary_of(description_); !about.empty()) {
      job.set("description", Node::string(about));
    }
    job.set("command", command_);
    if (is_function()) job.set("function", Node::string(script_.function));
    if (!params_.children.empty()) job.set("params", params_);
    if (const std::string folder = working_folder(); folder != ".") {
      job.set("cwd", Node::string(folder));
    }
    if (script_.language == Language::python && !is_function()) {
      // Otherwise whoever watches a run sees nothing until it ends.
      job.set("env", Node::object().set("PYTHONUNBUFFERED", Node::string("1")));
    }
    const bool reads_stdin = is_function() ? takes_body_ : declared_.reads_stdin;
    job.set("stdin", Node::boolean(reads_stdin && !has_upload_));
    if (main_results_.size() == 1 && !has_result_folder_) {
      job.set("reply", Node::string(main_results_.front()));
    } else if (declared_.emits_objects) {
      job.set("objects", Node::string("json"));
    }
    if (script_.language != Language::other && !is_function()) {
      job.set("warm", Node::string(script_.language == Language::python ? "python" : "powershell"));
      job.set("max_runs", Node::number(1));
    }
    job.set("history", Node::boolean(true));
  }

  const Script& script_;
  const Declaration& declared_;
  const DraftOptions& options_;

  Draft draft_;
  std::string description_;
  Node command_ = Node::list(), params_ = Node::object();
  std::vector<std::string> results_, main_results_;
  bool has_path_operand_ = false, has_main_upload_ = false;  // Among all that it declares.
  bool has_upload_ = false, has_result_folder_ = false, takes_body_ = false;

  // A parent command has a positional that is left out, and would take the subcommand's name for
  // it.
  bool parent_has_open_place_ = false;
};

}  // namespace

Draft make_draft(const Script& script, const Declaration& declared, const DraftOptions& options) {
  return Drafter(script, declared, options).make();
}

}  // namespace tidepool::service::drafts
