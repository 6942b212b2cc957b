#include "service/drafts/param.h"

#include <algorithm>

#include "config/job_param.h"
#include "core/text.h"

namespace tidepool::service::drafts {
namespace {

using config::Node;

bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

// Whether a constant of the script's can be sent back to it as this option, and mean the same.
bool fits(const Option& option, const Node& value) {
  using Type = config::Param::Type;
  const auto accepts = [&](Type type) {
    return config::Param{type}.accept(value.text).has_value();
  };
  switch (option.kind) {
    case Option::Kind::integer:
      return value.kind == Node::Kind::number && accepts(Type::integer);
    case Option::Kind::number:
      return value.kind == Node::Kind::number;
    case Option::Kind::date:
      return accepts(Type::date);
    case Option::Kind::flag:
      return value.text == "true";
    case Option::Kind::boolean:
      return value.kind == Node::Kind::boolean;
    default:
      return value.kind == Node::Kind::string && accepts(Type::text) &&
             core::escape_controls(value.text) == value.text;
  }
}

bool is_allowed(const Node& param, const Node& value) {
  const auto number = [](const Node& node) {
    return core::parse_number<double>(node.text).value_or(0);
  };
  const Node *choices = param.find("choices"), *min = param.find("min"), *max = param.find("max");
  return (choices == nullptr ||
          std::ranges::count(choices->children, value.text, &Node::text) > 0) &&
         (min == nullptr || number(*min) <= number(value)) &&
         (max == nullptr || number(*max) >= number(value));
}

const char* type_of(const Option& option) {
  switch (option.kind) {
    case Option::Kind::integer:
      return "integer";
    case Option::Kind::number:
      return "number";
    case Option::Kind::date:
      return "date";
    case Option::Kind::flag:
      return "flag";
    default:
      return "text";
  }
}

void add_limits(const Option& option, Node& param) {
  Node choices = Node::list();
  if (option.kind == Option::Kind::boolean) {
    choices.children = {Node::string("true"), Node::string("false")};
  } else if (option.kind != Option::Kind::flag) {
    for (const Node& choice : option.choices) {
      const bool is_text = std::string_view(type_of(option)) == "text";
      if (is_text || fits(option, choice)) {
        choices.children.push_back(is_text ? Node::string(choice.text) : choice);
      }
    }
  }
  if (!choices.children.empty()) {
    param.set("choices", std::move(choices));
  } else if (option.kind == Option::Kind::integer || option.kind == Option::Kind::number) {
    if (option.min && fits(option, *option.min)) param.set("min", *option.min);
    if (option.max && fits(option, *option.max)) param.set("max", *option.max);
  }
}

// A secret's help often quotes its default.
std::string help_without_default(const Option& option) {
  constexpr std::string_view kMask = "...";
  std::string help = option.help;
  if (!option.default_value || option.default_value->text.empty()) return help;
  const std::string& secret = option.default_value->text;
  for (auto at = help.find(secret); at != help.npos; at = help.find(secret, at + kMask.size())) {
    help.replace(at, secret.size(), kMask);
  }
  return help;
}

}  // namespace

std::string param_name_of(const Option& option) {
  std::string name = core::to_lower(option.name);
  std::ranges::replace_if(
      name, [](char c) { return !is_small_letter(c) && (c < '0' || c > '9'); }, '_');
  return !name.empty() && is_small_letter(name.front()) ? name : "option_" + name;
}

Node param_for(const Option& option, Role role) {
  Node param = Node::object();
  const bool is_flag = option.kind == Option::Kind::flag;
  const bool is_list = option.count != Option::Count::one && !is_flag;
  param.set("type", Node::string(role == Role::upload ? "file" : type_of(option)));
  if (role == Role::value) add_limits(option, param);
  if (is_list) param.set("list", Node::boolean(true));
  const bool is_hidden = role == Role::value && param.find("type")->text == "text" &&
                         param.find("choices") == nullptr && is_secret(option);
  if (is_hidden) param.set("secret", Node::boolean(true));

  // A default is sent with every run. Where that could differ from sending nothing, the param gets
  // none, and the script applies its own.
  const auto& given = option.default_value;
  if (given && role == Role::value && !option.required && !is_list && !is_hidden &&
      !option.exclusive && !given->text.empty() && fits(option, *given) &&
      is_allowed(param, *given) &&
      (given->kind != Node::Kind::string || !given->text.starts_with('-'))) {
    param.set("default", *given);
  } else if (!option.required && !is_flag) {
    param.set("required", Node::boolean(false));
  }
  const std::string help = summary_of(is_hidden ? help_without_default(option) : option.help);
  if (!help.empty()) param.set("description", Node::string(help));
  return param;
}

bool is_plain_file_name(std::string_view name) {
  return config::Param{config::Param::Type::name}.accept(name) && !name.starts_with('-');
}

std::string result_name_of(const Option& option) {
  const std::string given = option.default_value ? option.default_value->text : "";
  std::string file = given.substr(given.find_last_of("/\\") + 1);
  if (file.find('.') != file.npos && is_plain_file_name(file)) return file;
  const std::string name = param_name_of(option);
  return (name.size() == 1 || !is_plain_file_name(name) ? "output" : name) + extension_for(option);
}

std::string summary_of(std::string_view text) {
  std::string summary;
  std::size_t line_ends = 0;
  bool after_blank = false;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) <= ' ') {
      line_ends += c == '\n' ? 1 : 0;
      after_blank = true;
      continue;
    }
    if (line_ends > 1 && !summary.empty()) break;
    if (after_blank && !summary.empty()) summary += ' ';
    summary += c;
    line_ends = 0;
    after_blank = false;
  }
  return summary;
}

}  // namespace tidepool::service::drafts
