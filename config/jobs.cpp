#include "config/jobs.h"

#include <algorithm>

#include "config/paths.h"
#include "config/pools.h"
#include "config/secret_file.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using Kind = Node::Kind;

constexpr const char* kCommandAdvice =
    R"(must be a list of the program and its arguments, such as ["sort", "-r"])";

void read_group(const Value& list, const Context& in, JobSettings& job) {
  const std::size_t begin = job.command.size();
  for (const Value& word : list.items())
    job.command.push_back(with_here(read_argument(word), in.folder));
  if (job.command.size() == begin)
    list.fail(R"(this list is empty; write as in ["--top", "{top}"])");
  job.groups.push_back({begin, job.command.size()});
}

void read_command(const Value& list, const Context& in, JobSettings& job) {
  if (list.node().kind != Kind::list || list.node().children.empty()) list.fail(kCommandAdvice);
  for (const Value& item : list.items()) {
    if (job.command.empty()) {
      job.command.push_back(read_program(item, in.folder));
    } else if (item.node().kind == Kind::list) {
      read_group(item, in, job);
    } else {
      job.command.push_back(with_here(read_argument(item), in.folder));
    }
  }
}

Node show_command(const JobSettings& job) {
  Node list = Node::list();
  auto group = job.groups.begin();
  for (std::size_t i = 0; i < job.command.size(); ++i) {
    if (group != job.groups.end() && i == group->end) ++group;
    const bool is_nested = group != job.groups.end() && i >= group->begin;
    if (is_nested && i == group->begin) list.children.push_back(Node::list());
    (is_nested ? list.children.back() : list).children.push_back(Node::string(job.command[i]));
  }
  return list;
}

std::string read_variable_name(const Value& variable) {
  const std::string& name = variable.key();
  if (name.empty() || has_controls(name) || name.find('=') != std::string::npos) {
    variable.fail("a variable's name must not be empty, or hold = or control characters");
  }
  return name;
}

void read_environment(const Value& object, const Context& in, JobSettings& job) {
  for (const Value& variable : object.members(LetterCase::kept)) {
    std::string& text = job.env[read_variable_name(variable)];
    if (names_a_file(variable)) {
      text = job.secrets.emplace_back(read_secret_file(variable, in));
    } else {
      text = with_here(read_scalar(variable), in.folder);
    }
  }
}

Node show_environment(const JobSettings& job) {
  Node object = Node::object();
  for (const auto& [name, text] : job.env) object.set(name, Node::string(text));
  return object;
}

void read_working_folder(const Value& value, const Context& in, JobSettings& job) {
  const std::string_view text = value.text();
  const std::string_view folder = text.substr(0, text.find_last_not_of("/\\") + 1);
  job.runs_in_out_folder = core::equal_ignoring_case(folder, kOutFolder);
  if (job.runs_in_out_folder) {
    job.cwd = in.folder;
  } else if (has_placeholder(text, {})) {
    value.fail(R"({@out} begins empty, with no folder inside it; write "{@out}" alone)");
  } else {
    path().read(value, in, job.cwd);
  }
}

// Windows PowerShell takes text that names no charset for Latin-1.
std::string read_content_type(const Value& value) {
  std::string given(core::trim(value.text()));
  const std::string lower = core::to_lower(given);
  const std::string_view type = core::trim(std::string_view(lower).substr(0, lower.find(';')));
  const bool is_ascii = std::ranges::all_of(given, [](char c) { return c >= ' ' && c <= '~'; });
  if (!is_ascii || std::ranges::count(type, '/') != 1 || type.find(' ') != type.npos) {
    value.fail(shown(given) + R"( is not a media type, such as "text/csv" or "application/json")");
  }
  const bool is_text =
      type.starts_with("text/") || type.ends_with("/json") || type.ends_with("+json");
  return is_text && lower.find("charset=") == lower.npos ? given + "; charset=utf-8" : given;
}

void read_exit_codes(const Value& object, const Context& /*in*/,
                     std::map<std::int64_t, int>& statuses) {
  for (const Value& entry : object.members()) {
    const auto code = core::parse_number<std::uint32_t>(core::trim(entry.key()));
    if (!code || *code == 0) entry.fail(R"(the key is an exit code above 0, as in "4": 404)");
    const std::int64_t status = entry.whole_number().value_or(0);
    if (status != 200 && (status < 400 || status > 499 || status == 401)) {
      entry.fail("an exit code maps to 200, or to a status from 400 to 499 other than 401");
    }
    if (!statuses.emplace(*code, static_cast<int>(status)).second) {
      entry.fail("this key is repeated; keep only one");
    }
  }
}

Node show_exit_codes(const std::map<std::int64_t, int>& statuses) {
  Node object = Node::object();
  for (const auto& [code, status] : statuses)
    object.set(std::to_string(code), Node::number(status));
  return object;
}

}  // namespace

std::string read_job_name(const Value& job, const Context& in) {
  if (std::ranges::count(in.verbs, "RUN") == 0) job.fail("this program runs no jobs; remove it");
  std::string name = read_name(job, in);
  if (name.find(' ') != std::string::npos) job.fail("a job's name must be one word; use - or _");
  return name;
}

Type<JobSettings> command() {
  Node schema = list_of(text(), kCommandAdvice).schema;
  schema.set("items", Node::object()
                          .set("type", Node::strings(words("string", "array")))
                          .set("items", text().schema));
  return {read_command, show_command, schema};
}

Type<JobSettings> working_folder() {
  const auto show = [](const JobSettings& job) {
    return job.runs_in_out_folder ? Node::string(kOutFolder) : Node::string(core::to_utf8(job.cwd));
  };
  return {read_working_folder, show, text().schema};
}

Type<JobSettings> environment() {
  return {read_environment, show_environment,
          Node::object()
              .set("type", Node::string("object"))
              .set("additionalProperties", or_file_schema(scalar().schema))};
}

Type<JobSettings> content_type() {
  return {[](const Value& value, const Context& /*in*/, JobSettings& job) {
            job.content_type = read_content_type(value);
          },
          [](const JobSettings& job) -> std::optional<Node> {
            if (job.content_type_follows_result) return std::nullopt;
            return Node::string(job.content_type);
          },
          text().schema};
}

Type<std::map<std::int64_t, int>> exit_codes() {
  return {read_exit_codes, show_exit_codes,
          Node::object()
              .set("type", Node::string("object"))
              .set("additionalProperties", whole_number_schema(200, 499))};
}

void use_pool_of_run(const Context& in, JobSettings& job) {
  const auto route = in.settings.routes.find("RUN");
  if (route != in.settings.routes.end()) job.pool = route->second;
}

std::string read_function(const Value& value, const Context& /*in*/) {
  std::string name(core::trim(value.text()));
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto fits = [&](char c) {
    return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c & 0x80) != 0;
  };
  if (name.empty() || is_digit(name.front()) || !std::ranges::all_of(core::to_lower(name), fits)) {
    value.fail(shown(name) + R"( is not the name of a function; write it alone, as in "predict")");
  }
  return name;
}

std::string read_module(const Value& value, const Context& /*in*/) {
  std::string name(core::trim(value.text()));
  if (name.empty() || has_controls(name) || name.find(',') != name.npos ||
      core::to_lower(name).ends_with(".py")) {
    value.fail(shown(name) + R"( is not one module's name; write as in ["pandas", "model"])");
  }
  return name;
}

std::string read_reply(const Value& value, const Context& /*in*/) {
  std::string name = value.text();
  std::ranges::replace(name, '\\', '/');
  if (core::to_lower(name).starts_with(std::string(kOutFolder) + '/')) {
    name.erase(0, kOutFolder.size() + 1);
  }
  const std::u8string normal = core::path_from_utf8(name).lexically_normal().generic_u8string();
  name.assign(normal.begin(), normal.end());
  if (name.empty() || name == "." || name == ".." || name.starts_with("../") ||
      name.starts_with('/') || name.ends_with('/') || has_controls(name) ||
      name.find_first_of(":{") != name.npos) {
    value.fail(shown(value.text()) +
               R"( is not the fixed name of a file inside {@out}, such as "report.xlsx")");
  }
  return name;
}

Type<std::string> scalar() {
  Type<std::string> type =
      text([](const Value& value, const Context& /*in*/) { return read_scalar(value); });
  type.schema.set("type", Node::strings(words("string", "number", "boolean")));
  return type;
}

std::string read_scalar(const Value& value) {
  const Node& node = value.node();
  const bool literal = node.kind == Kind::number || node.kind == Kind::boolean;
  return literal ? node.text : read_argument(value);
}

}  // namespace tidepool::config
