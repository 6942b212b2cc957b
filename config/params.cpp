#include "config/params.h"

#include <cmath>

#include "config/jobs.h"
#include "config/secret_file.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

double read_fraction(const Value& value) {
  const auto number = core::parse_number<double>(core::trim(value.node().text));
  if (!number || !std::isfinite(*number)) value.fail("must be a number, such as 0.5");
  return *number;
}

// An integer may be written as the config's other whole numbers may: 5.0 is 5.
std::string read_one_value(const Value& value, const Context& in, const Param& param) {
  const bool is_file = param.secret && names_a_file(value);
  std::string text = is_file ? read_secret_file(value, in) : read_scalar(value);
  if (param.type == Param::Type::integer && !param.accept(text)) {
    if (const auto whole = value.whole_number()) text = std::to_string(*whole);
  }
  if (!param.accept(text)) {
    value.fail((param.secret ? "this" : shown(text)) + " is not " + param.what_it_accepts());
  }
  return text;
}

void read_default(const Value& value, const Context& in, Param& param) {
  if (param.secret || param.type == Param::Type::file) {
    value.fail("a secret or a file has no default; remove this key");
  }
  const std::vector<std::string> values = read_values(value, in, param);
  if (param.list) {
    param.default_list = values;
  } else {
    param.default_value = values.front();
  }
}

std::optional<Node> show_default(const Param& param) {
  if (param.default_value) return Node::string(*param.default_value);
  return unless_empty(list_of(text())).show(param.default_list);
}

void read_choices(const Value& list, const Context& in, Param& param) {
  if (param.type == Param::Type::flag) list.fail(R"(a flag has no "choices"; remove them)");
  if (param.secret || param.type == Param::Type::file) {
    list.fail(R"(a secret or a file has no "choices"; remove them)");
  }
  const Param without_choices{param.type, param.min, param.max};
  for (const Value& choice : list.items()) {
    param.choices.push_back(read_one_value(choice, in, without_choices));
  }
  if (param.choices.empty()) list.fail("the list is empty; add a choice, or remove the key");
}

}  // namespace

std::string read_param_name(const Value& param, const Context& /*in*/) {
  std::string name = core::to_lower(param.key());
  const bool starts_well = !name.empty() && name.front() >= 'a' && name.front() <= 'z';
  if (!starts_well ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != name.npos) {
    param.fail("a param's name is a letter from a to z, then letters, digits, _ or -");
  }
  return name;
}

Type<Param> bound(std::optional<double> Param::*member) {
  const auto read = [member](const Value& value, const Context& /*in*/, Param& param) {
    if (param.type == Param::Type::number) {
      param.*member = read_fraction(value);
    } else if (param.type == Param::Type::integer) {
      param.*member = static_cast<double>(value.number(-kLargestExact, kLargestExact));
    } else {
      value.fail(R"(only an integer has bounds, or a number; add "type": "integer")");
    }
    if (param.min && param.max && *param.min > *param.max) value.fail(R"("min" is above "max")");
  };
  const auto show = [member](const Param& param) -> std::optional<Node> {
    const std::optional<double>& number = param.*member;
    if (!number) return std::nullopt;
    return Node{.kind = Node::Kind::number, .text = number_text(*number)};
  };
  return {read, show, Node::object().set("type", Node::string("number"))};
}

Type<Param> choices() {
  const auto list = unless_empty(list_of(scalar(), "the list is empty"));
  return {read_choices, [show = list.show](const Param& param) { return show(param.choices); },
          list.schema};
}

Type<Param> default_of_param() {
  return {read_default, show_default,
          or_type(scalar().schema, "array").set("items", scalar().schema)};
}

void check_param(const Value& value, const Context& /*in*/, Param& param) {
  const bool is_flag = param.type == Param::Type::flag;
  if (is_flag && param.list) value.fail("a flag cannot be a list; remove \"list\"");
  if (param.secret && (is_flag || param.type == Param::Type::file)) {
    value.fail("a flag or a file cannot be a secret; remove \"secret\"");
  }
  if (!is_flag && !value.find("default")) return;
  if (const auto required = value.find("required"); required && param.required) {
    required->fail("a flag, or a param with a default, is never required; remove this key");
  }
  param.required = false;
}

std::vector<std::string> read_values(const Value& value, const Context& in, const Param& param) {
  const bool is_list = param.list && value.node().kind == Node::Kind::list;
  std::vector<std::string> values;
  for (const Value& one : is_list ? value.items() : std::vector{value}) {
    values.push_back(param.accept(read_one_value(one, in, param)).value_or(""));
  }
  return values;
}

}  // namespace tidepool::config
