#include "config/jobs.h"

#include <algorithm>
#include <set>

#include "config/job_command.h"
#include "config/paths.h"
#include "config/pools.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using Kind = Node::Kind;

constexpr const char* kCommandAdvice =
    R"(must be a list of the program and its arguments, such as ["sort", "-r"])";

void read_group(const Value& list, JobSettings& job) {
  const std::size_t begin = job.command.size();
  for (const Value& word : list.items()) job.command.push_back(read_argument(word));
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
      read_group(item, job);
    } else {
      job.command.push_back(read_argument(item));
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

std::string read_variable_name(const Value& variable, const Context& /*in*/) {
  const std::string& name = variable.key();
  if (name.empty() || has_controls(name) || name.find('=') != std::string::npos) {
    variable.fail("a variable's name must not be empty, or hold = or control characters");
  }
  return name;
}

std::string read_variable(const Value& variable, const Context& /*in*/) {
  const Node& node = variable.node();
  const bool literal = node.kind == Kind::number || node.kind == Kind::boolean;
  return literal ? node.text : read_argument(variable);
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

Type<std::string> scalar() {
  Type<std::string> type = text(read_variable);
  type.schema.set("type", Node::strings(words("string", "number", "boolean")));
  return type;
}

Type<std::map<std::string, std::string>> environment() {
  return map_of(read_variable_name, scalar(), LetterCase::kept);
}

void use_pool_of_run(const Context& in, JobSettings& job) {
  const auto route = in.settings.routes.find("RUN");
  if (route != in.settings.routes.end()) job.pool = route->second;
}

Type<std::vector<std::string>> choices() {
  auto type = list_of(scalar(), "the list is empty; add a choice, or remove the key");
  type.show = [show = type.show](const std::vector<std::string>& list) {
    return list.empty() ? std::nullopt : show(list);
  };
  return type;
}

// Windows PowerShell takes text that names no charset for Latin-1.
std::string read_content_type(const Value& value, const Context& /*in*/) {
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

std::string read_param_name(const Value& param, const Context& /*in*/) {
  std::string name = core::to_lower(param.key());
  const bool starts_well = !name.empty() && name.front() >= 'a' && name.front() <= 'z';
  if (!starts_well ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != name.npos) {
    param.fail("a param's name is a letter from a to z, then letters, digits, _ or -");
  }
  return name;
}

void check_param(const Value& value, const Context& /*in*/, Param& param) {
  const bool is_flag = param.type == Param::Type::flag;
  if (param.min && param.max && *param.min > *param.max) value.fail(R"("min" is above "max")");
  if (is_flag && !param.choices.empty()) value.fail(R"(a flag has no "choices"; remove them)");
  const auto require_fit = [&](const Param& rule, const std::string& given, const char* key) {
    const auto accepted = rule.accept(given);
    if (!accepted) value.find(key)->fail(shown(given) + " is not " + rule.what_it_accepts());
    return *accepted;
  };
  const Param without_choices{param.type, param.min, param.max};
  for (const std::string& choice : param.choices) require_fit(without_choices, choice, "choices");
  if (param.default_value)
    param.default_value = require_fit(param, *param.default_value, "default");

  if (!is_flag && !param.default_value) return;
  if (const auto required = value.find("required"); required && param.required) {
    required->fail("a flag, or a param with a default, is never required; remove this key");
  }
  param.required = false;
}

void check_job(const Value& value, const Context& /*in*/, const JobSettings& job) {
  std::set<std::string> variables;
  for (const auto& [name, param] : job.params) {
    if (variables.insert(variable_of(name)).second) continue;
    value.find("params")->fail("two params would share " + variable_of(name) + "; rename one");
  }
  if (const auto fault = fault_in_command(job)) value.find("command")->fail(*fault);
  if (job.warm && job.warm_min > job.max_concurrent) {
    value.find("warm_min")->fail("this is above max_concurrent; lower it, or raise that");
  }
}

}  // namespace tidepool::config
