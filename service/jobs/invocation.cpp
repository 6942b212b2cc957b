#include "service/jobs/invocation.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "config/job_command.h"
#include "core/format.h"
#include "core/os/process.h"
#include "core/text.h"
#include "core/url.h"

namespace tidepool::service {
namespace {

using config::Param;
using config::Piece;

using NamedParam = config::Params::value_type;

// What one param is in one run.
struct Value {
  std::vector<std::string> texts;  // Never empty, and only a list has several.
  std::size_t bytes = 0;
  bool from_caller = true;
};
using Values = std::map<std::string_view, Value>;

// A caller's text for a message: short, and in ASCII whatever it was.
std::string shown(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  std::string result(text.substr(0, kLongest));
  std::ranges::replace_if(
      result, [](char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + result + (text.size() > kLongest ? "...\"" : "\"");
}

BadParams refusal(const NamedParam& param, std::string_view fault) {
  return BadParams(fmt::format("the param \"{}\" {}; it takes {}", param.first, fault,
                               param.second.what_it_accepts()),
                   param.first);
}

BadParams unknown(std::string_view name, const config::Params& params) {
  std::string names;
  for (const auto& [known, param] : params) names += (names.empty() ? "" : ", ") + known;
  return BadParams(fmt::format("there is no param {}; this job takes {}", shown(name),
                               names.empty() ? "none" : names));
}

const NamedParam& param_named(std::string_view name, const config::Params& params) {
  const auto param = params.find(core::to_lower(name));
  if (param == params.end()) throw unknown(name, params);
  return *param;
}

void add_value(const NamedParam& param, std::string text, Values& values) {
  Value& value = values[param.first];
  value.bytes += text.size();
  if (value.texts.size() == Param::kMaxListValues || value.bytes > Param::kMaxListBytes) {
    throw refusal(param, fmt::format("has over {} values or {} bytes", Param::kMaxListValues,
                                     Param::kMaxListBytes));
  }
  value.texts.push_back(std::move(text));
}

void refuse_repeat(const NamedParam& param, const Values& values) {
  if (!param.second.list && values.contains(param.first)) throw refusal(param, "is given twice");
}

void add_field(const core::QueryField& field, const config::Params& params, Values& values) {
  if (!field.is_well_formed) {
    const std::string name = core::to_lower(field.name);
    throw BadParams(fmt::format("the param {} has a % without two hex digits; write % as %25",
                                shown(field.name)),
                    params.contains(name) ? name : "");
  }
  const NamedParam& param = param_named(field.name, params);
  const Param& rule = param.second;
  refuse_repeat(param, values);
  if (rule.type == Param::Type::file) throw refusal(param, "cannot be given as text");
  if (!field.has_value && rule.type != Param::Type::flag) throw refusal(param, "has no value");
  if (field.value.size() > 3 * Param::kMaxTextBytes) throw refusal(param, "is too long");
  auto accepted = rule.accept(field.value);
  if (!accepted) throw refusal(param, "cannot be " + (rule.secret ? "this" : shown(field.value)));
  add_value(param, std::move(*accepted), values);
}

void add_upload(const UploadedFile& file, const config::Params& params, Values& values) {
  const NamedParam& param = param_named(file.param, params);
  if (param.second.type != Param::Type::file) throw refusal(param, "cannot be a file");
  refuse_repeat(param, values);
  add_value(param, core::to_utf8(file.path), values);
}

Values values_of(const RunArguments& given, const config::Params& params) {
  Values values;
  std::string_view query = given.query;
  while (const auto field = core::take_query_field(query)) add_field(*field, params, values);
  for (const UploadedFile& file : given.files) add_upload(file, params, values);
  for (const NamedParam& entry : params) {
    const auto& [name, param] = entry;
    if (values.contains(name)) continue;
    if (param.required && param.type != Param::Type::flag && !param.default_value) {
      throw refusal(entry, "is missing");
    }
    std::vector<std::string> texts = param.defaults();
    if (texts.empty() && param.type == Param::Type::flag) texts = {"false"};
    if (!texts.empty()) values[name] = {.texts = std::move(texts), .from_caller = false};
  }
  return values;
}

bool is_flag(const Piece& piece) {
  return piece.param != nullptr && piece.param->second.type == Param::Type::flag;
}

bool is_wanted(const Piece& piece, const Values& values) {
  if (!piece.param) return true;
  const auto value = values.find(piece.param->first);
  return value != values.end() && !(is_flag(piece) && value->second.texts[0] == "false");
}

// PowerShell takes any dash for a hyphen, and so does Windows for a program that uses a code page.
bool looks_like_option(std::string_view argument) {
  constexpr std::array<std::string_view, 9> kDashes = {"-",
                                                       "\xE2\x80\x90",
                                                       "\xE2\x80\x91",
                                                       "\xE2\x80\x92",
                                                       "\xE2\x80\x93",
                                                       "\xE2\x80\x94",
                                                       "\xE2\x80\x95",
                                                       "\xE2\x88\x92",
                                                       "\xEF\xBC\x8D"};
  return std::ranges::any_of(kDashes, [&](auto dash) { return argument.starts_with(dash); }) ||
         (os::conventions().slash_begins_option && argument.starts_with('/'));
}

bool is_list(const Piece& piece) { return piece.param != nullptr && piece.param->second.list; }

// `index` says which value of a list to use. The config allows one list in a word.
std::string argument_from(const std::vector<Piece>& word, const Values& values,
                          std::string_view out, std::size_t index = 0) {
  std::string argument;
  const NamedParam* leader = nullptr;  // The caller's text at its very start.
  for (const Piece& piece : word) {
    if (!piece.param) {
      argument += piece.is_out_folder ? out : piece.text;
      continue;
    }
    const Param& param = piece.param->second;
    const Value& value = values.at(piece.param->first);
    if (argument.empty() && value.from_caller && param.is_free_text() &&
        param.type != Param::Type::file) {
      leader = piece.param;
    }
    argument += value.texts.at(param.list ? index : 0);
  }
  if (leader && looks_like_option(argument)) {
    throw refusal(*leader, fmt::format("cannot begin an argument with {}, as an option does",
                                       argument.front() == '/' ? '/' : '-'));
  }
  return argument;
}

void add_arguments(const std::vector<Piece>& word, const Values& values, std::string_view out,
                   Invocation& invocation) {
  if (word.size() == 1 && is_flag(word.front())) return;
  const auto list = std::ranges::find_if(word, is_list);
  const std::size_t count = list == word.end() ? 1 : values.at(list->param->first).texts.size();
  if (word.size() == 1 && list != word.end()) {
    invocation.lists.push_back({invocation.arguments.size(), count});
  }
  for (std::size_t i = 0; i < count; ++i) {
    invocation.arguments.push_back(argument_from(word, values, out, i));
  }
}

std::vector<std::string> file_names_of(std::vector<std::string> paths) {
  for (std::string& path : paths) path = core::to_utf8(core::path_from_utf8(path).filename());
  return paths;
}

// Gives the params their other forms: variables, JSON, and secrets to be masked.
void add_other_forms(const config::Params& params, const Values& values, Invocation& invocation) {
  using Json = nlohmann::json;
  Json typed = Json::object(), for_people = Json::object();
  for (const auto& [name, param] : params) {
    const auto value = values.find(name);
    if (value == values.end()) continue;
    const std::vector<std::string>& texts = value->second.texts;
    const std::string json = param.json_of(texts);
    invocation.variables[config::variable_of(name)] = param.list ? json : texts.front();
    typed[name] = Json::parse(json);
    if (param.secret) {
      for_people[name] = nullptr;
      invocation.secrets.insert(invocation.secrets.end(), texts.begin(), texts.end());
    } else if (param.type == Param::Type::file) {
      for_people[name] = Json::parse(param.json_of(file_names_of(texts)));
    } else {
      for_people[name] = typed[name];
    }
  }
  invocation.typed_params = typed.dump();
  invocation.shown_params = for_people.dump();
}

std::string need_of(const Param& param) {
  std::string need;
  for (const std::string& value : param.defaults()) {
    need += (need.empty() ? "default " : ", ") + value;
  }
  if (need.empty()) need = param.required ? "required" : "optional";
  return param.secret ? need + ", secret" : need;
}

}  // namespace

CommandTemplate::CommandTemplate(const config::JobSettings& job) : job_(job) {
  for (std::size_t i = config::fixed_words(job); i < job.command.size(); ++i) {
    const bool goes_on = std::ranges::any_of(
        job.groups, [&](const auto& group) { return group.begin < i && i < group.end; });
    if (!goes_on || groups_.empty()) groups_.emplace_back();
    groups_.back().push_back(pieces_of(job.command[i], job.params));
  }
  static const config::Params no_params;
  for (const auto& [name, text] : job.env) {
    if (job.has_out_folder && config::has_placeholder(text, no_params) &&
        std::ranges::count(job.secrets, text) == 0) {
      variables_[name] = pieces_of(text, no_params);
    }
  }
}

Invocation CommandTemplate::fill(const RunArguments& given) const {
  const Values values = values_of(given, job_.params);
  const std::string out = core::to_utf8(given.out);
  const auto is_whole = [&](const Word& word) {
    return std::ranges::all_of(word, [&](const Piece& piece) { return is_wanted(piece, values); });
  };
  Invocation invocation;
  for (const std::vector<Word>& group : groups_) {
    if (!std::ranges::all_of(group, is_whole)) continue;
    for (const Word& word : group) add_arguments(word, values, out, invocation);
  }
  for (const auto& [name, word] : variables_) {
    invocation.variables[name] = argument_from(word, values, out);
  }
  add_other_forms(job_.params, values, invocation);
  if (!out.empty()) invocation.variables["TIDEPOOL_OUT"] = out;
  if (job_.runs_in_out_folder) invocation.cwd = given.out;
  return invocation;
}

std::string help_for(const std::string& name, const config::JobSettings& job) {
  std::string text = job.description.empty() ? name : name + ": " + job.description;
  for (const auto& [param_name, param] : job.params) {
    text += fmt::format(" | {} ({}): {}{}{}", param_name, need_of(param), param.description,
                        param.description.empty() ? "" : "; ", param.what_it_accepts());
  }
  return core::escape_controls(job.params.empty() ? text + " | no params" : text);
}

}  // namespace tidepool::service
