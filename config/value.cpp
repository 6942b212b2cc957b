#include "config/value.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "config/config.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using Kind = Node::Kind;

constexpr std::size_t kMaxShown = 80;
constexpr auto kKindNames = words("null", "true or false", "a number", "text in quotes",
                                  "a list in [ ]", "an object in { }");

std::string_view name_of(Kind kind) { return kKindNames[static_cast<std::size_t>(kind)]; }

std::optional<std::size_t> index_of(std::string_view word, Words choices) {
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (core::equal_ignoring_case(word, choices[i])) return i;
  }
  return std::nullopt;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = core::to_lower(letter) == core::to_lower(b[j - 1]) ? 0 : 1;
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + change}));
    }
  }
  return row.back();
}

// The nearest choice, if it is near enough to be what was meant, and then all of them.
std::string suggest(std::string_view word, Words choices, std::size_t most_edits = kMaxShown) {
  if (choices.empty()) return "there are none, so remove it";
  word = word.substr(0, kMaxShown);
  const auto distance = [&](std::string_view choice) { return edit_distance(word, choice); };
  const std::string_view nearest = std::ranges::min(choices, {}, distance);
  most_edits = std::min(most_edits, (std::max(word.size(), nearest.size()) + 1) / 2);

  std::string advice = distance(nearest) <= most_edits
                           ? "did you mean " + shown(nearest) + "? The choices are "
                           : "the choices are ";
  for (const auto& choice : choices) {
    advice += fmt::format("{}{}", &choice == choices.data() ? "" : ", ", choice);
  }
  return advice;
}

std::optional<double> as_number(const Node& node) {
  if (node.kind == Kind::number) return core::parse_number<double>(node.text);
  if (node.kind != Kind::string) return std::nullopt;
  // In text, "10.000" could be ten or ten thousand.
  std::string_view digits = core::trim(node.text);
  if (digits.ends_with(".0") || digits.ends_with(".00"))
    digits = digits.substr(0, digits.rfind('.'));
  const auto whole = core::parse_number<std::int64_t>(digits);
  return whole ? std::optional(static_cast<double>(*whole)) : std::nullopt;
}

}  // namespace

std::string shown(std::string_view text) {
  std::size_t length = std::min(text.size(), kMaxShown);
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
  return '"' + core::escape_controls(text.substr(0, length)) +
         (length < text.size() ? "...\"" : "\"");
}

void Value::fail(const std::string& problem) const {
  throw Error(fmt::format("{}, line {}: {}: {}", *file_, node_->line,
                          where_.empty() ? "the config" : core::escape_controls(where_), problem));
}

void Value::require(Kind kind) const {
  if (node_->kind != kind) {
    fail(fmt::format("must be {}, not {}", name_of(kind), name_of(node_->kind)));
  }
}

const std::string& Value::text() const {
  require(Kind::string);
  if (node_->text.find('\0') != std::string::npos) fail("holds a NUL character; remove it");
  return node_->text;
}

std::vector<Value> Value::items() const {
  require(Kind::list);
  std::vector<Value> items;
  items.reserve(node_->children.size());
  for (const Node& child : node_->children) {
    items.emplace_back(child, *file_, where_ + '[' + std::to_string(items.size()) + ']');
  }
  return items;
}

Value Value::member(const Node& child) const {
  return {child, *file_, where_.empty() ? child.key : where_ + '.' + child.key};
}

std::vector<Value> Value::members(LetterCase letter_case) const {
  const bool fold_case = letter_case == LetterCase::ignored;
  require(Kind::object);
  std::vector<Value> members;
  std::set<std::string> seen;
  for (const Node& child : node_->children) {
    members.push_back(member(child));
    if (child.key.size() > 4 * kMaxShown) fail("one of its keys is too long; shorten it");
    if (!seen.insert(fold_case ? core::to_lower(child.key) : child.key).second) {
      members.back().fail("this key is repeated; keep only one");
    }
  }
  return members;
}

std::optional<std::int64_t> Value::whole_number() const {
  constexpr double kLeastInexact = 0x1p53;
  const auto value = as_number(*node_);
  if (!value || *value != std::floor(*value) || std::abs(*value) >= kLeastInexact) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*value);
}

std::int64_t Value::number(std::int64_t min, std::int64_t max) const {
  if (const auto value = whole_number(); value && *value >= min && *value <= max) return *value;
  const bool has_text = node_->kind == Kind::number || node_->kind == Kind::string;
  fail(fmt::format("must be a whole number from {} to {}, not {}", min, max,
                   has_text ? shown(node_->text) : std::string(name_of(node_->kind))));
}

bool Value::boolean() const {
  if (node_->kind != Kind::string) require(Kind::boolean);
  return choose(node_->text, words("true", "false"), "true or false") == 0;
}

std::size_t Value::one_of(Words choices, const std::string& what) const {
  return choose(text(), choices, what);
}

std::size_t Value::key_among(Words choices, const std::string& what) const {
  return choose(key(), choices, what);
}

std::size_t Value::choose(std::string_view word, Words choices, const std::string& what) const {
  if (const auto index = index_of(core::trim(word), choices)) return *index;
  fail(shown(word) + " is not " + what + "; " + suggest(word, choices));
}

void Value::require_keys_among(Words allowed, const std::vector<Home>& homes) const {
  for (const Value& member : members()) {
    if (index_of(member.key(), allowed)) continue;
    std::string elsewhere;
    std::set<std::string_view> places;  // One kind of object may serve several keys.
    for (const Home& home : homes) {
      if (index_of(member.key(), home.keys) && places.insert(home.place).second) {
        elsewhere += fmt::format(". A key of that name belongs in {}", home.place);
      }
    }
    // A key that is right somewhere else is more likely misplaced than misspelt.
    member.fail("unknown key " + shown(member.key()) + "; " +
                suggest(member.key(), allowed, elsewhere.empty() ? kMaxShown : 1) + elsewhere);
  }
}

std::optional<Value> Value::find(std::string_view key) const {
  for (const Node& child : node_->children) {
    if (core::equal_ignoring_case(child.key, key)) return member(child);
  }
  return std::nullopt;
}

}  // namespace tidepool::config
