#include "service/jobs/invocation.h"

#include <algorithm>
#include <array>

#include "config/job_command.h"
#include "core/format.h"
#include "core/os/process.h"
#include "core/text.h"
#include "core/url.h"

namespace tidepool::service {
namespace {

using config::Param;
using config::Piece;

struct Value {
  std::string text;
  bool from_caller = false;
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

std::string unescape(std::string_view text, std::string_view param) {
  if (auto plain = core::percent_decoded(text, ' ')) return std::move(*plain);
  throw BadParams(
      fmt::format("the param {} has a % without two hex digits; write % as %25", shown(param)));
}

BadParams refusal(const config::Params::value_type& param, std::string_view fault) {
  return BadParams(fmt::format("the param \"{}\" {}; it takes {}", param.first, fault,
                               param.second.what_it_accepts()));
}

BadParams unknown(std::string_view name, const config::Params& params) {
  std::string names;
  for (const auto& [known, param] : params) names += (names.empty() ? "" : ", ") + known;
  return BadParams(fmt::format("there is no param {}; this job takes {}", shown(name),
                               names.empty() ? "none" : names));
}

Values read_query(std::string_view query, const config::Params& params) {
  Values values;
  while (!query.empty()) {
    const std::string_view pair = query.substr(0, query.find('&'));
    query.remove_prefix(std::min(pair.size() + 1, query.size()));
    if (pair.empty()) continue;
    const std::string_view escaped_name = pair.substr(0, pair.find('='));
    const std::string name = unescape(escaped_name, escaped_name);
    const auto param = params.find(core::to_lower(name));
    if (param == params.end()) throw unknown(name, params);
    if (values.contains(param->first)) throw refusal(*param, "is given twice");
    if (escaped_name == pair && param->second.type != Param::Type::flag) {
      throw refusal(*param, "has no value");
    }
    const std::string_view escaped = pair.substr(std::min(escaped_name.size() + 1, pair.size()));
    if (escaped.size() > 3 * Param::kMaxTextBytes) throw refusal(*param, "is too long");
    const std::string given = unescape(escaped, name);
    auto accepted = param->second.accept(given);
    if (!accepted) throw refusal(*param, "cannot be " + shown(given));
    values[param->first] = {std::move(*accepted), true};
  }
  return values;
}

void add_defaults(const config::Params& params, Values& values) {
  for (const auto& entry : params) {
    const auto& [name, param] = entry;
    if (values.contains(name)) continue;
    if (param.default_value) {
      values[name] = {*param.default_value};
    } else if (param.type == Param::Type::flag) {
      values[name] = {"false"};
    } else if (param.required) {
      throw refusal(entry, "is missing");
    }
  }
}

bool is_flag(const Piece& piece) {
  return piece.param != nullptr && piece.param->second.type == Param::Type::flag;
}

bool is_wanted(const Piece& piece, const Values& values) {
  if (!piece.param) return true;
  const auto value = values.find(piece.param->first);
  return value != values.end() && !(is_flag(piece) && value->second.text == "false");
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

std::string argument_from(const std::vector<Piece>& word, const Values& values) {
  std::string argument;
  const config::Params::value_type* leader = nullptr;  // The caller's text at its very start.
  for (const Piece& piece : word) {
    const Value* value = piece.param ? &values.at(piece.param->first) : nullptr;
    if (argument.empty() && value && value->from_caller && piece.param->second.is_free_text()) {
      leader = piece.param;
    }
    argument += value ? value->text : piece.text;
  }
  if (leader && looks_like_option(argument)) {
    throw refusal(*leader, fmt::format("cannot begin an argument with {}, as an option does",
                                       argument.front() == '/' ? '/' : '-'));
  }
  return argument;
}

}  // namespace

CommandTemplate::CommandTemplate(const config::JobSettings& job) : params_(job.params) {
  for (std::size_t i = config::fixed_words(job); i < job.command.size(); ++i) {
    const bool goes_on = std::ranges::any_of(
        job.groups, [&](const auto& group) { return group.begin < i && i < group.end; });
    if (!goes_on || groups_.empty()) groups_.emplace_back();
    groups_.back().push_back(pieces_of(job.command[i], job.params));
  }
}

Invocation CommandTemplate::fill(std::string_view query) const {
  Values values = read_query(query, params_);
  add_defaults(params_, values);
  const auto is_whole = [&](const Word& word) {
    return std::ranges::all_of(word, [&](const Piece& piece) { return is_wanted(piece, values); });
  };
  Invocation invocation;
  for (const std::vector<Word>& group : groups_) {
    if (!std::ranges::all_of(group, is_whole)) continue;
    for (const Word& word : group) {
      if (word.size() == 1 && is_flag(word.front())) continue;
      invocation.arguments.push_back(argument_from(word, values));
    }
  }
  for (auto& [name, value] : values) {
    invocation.variables[config::variable_of(name)] = std::move(value.text);
  }
  return invocation;
}

std::string help_for(const std::string& name, const config::JobSettings& job) {
  std::string text = job.description.empty() ? name : name + ": " + job.description;
  for (const auto& [param_name, param] : job.params) {
    const std::string need = param.default_value ? "default " + *param.default_value
                             : param.required    ? "required"
                                                 : "optional";
    text += fmt::format(" | {} ({}): {}{}{}", param_name, need, param.description,
                        param.description.empty() ? "" : "; ", param.what_it_accepts());
  }
  return core::escape_controls(job.params.empty() ? text + " | no params" : text);
}

}  // namespace tidepool::service
