#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"

namespace tidepool::config {

using Words = std::span<const std::string_view>;

template <typename... Word>
constexpr auto words(const Word&... word) {
  return std::array<std::string_view, sizeof...(Word)>{word...};
}

// The keys of one kind of object, for telling someone where a misplaced key goes.
struct Home {
  std::string_view place;
  std::vector<std::string_view> keys;
};

// Whether two keys that differ only in letter case are the same.
enum class LetterCase { ignored, kept };

// A view of one value in a document, read as the type its setting needs. A reader that meets
// anything else throws Error with the file, the line, the key and the fix.
class Value {
 public:
  Value(const Node& node, const std::string& file, std::string where = {})
      : node_(&node), file_(&file), where_(std::move(where)) {}

  const Node& node() const { return *node_; }
  const std::string& where() const { return where_; }
  const std::string& key() const { return node_->key; }

  // Another value in this one's place, for messages.
  Value with_node(const Node& node) const { return {node, *file_, where_}; }

  [[noreturn]] void fail(const std::string& problem) const;

  // These never quote the value, so they are safe for secrets.
  const std::string& text() const;
  std::vector<Value> items() const;
  std::vector<Value> members(LetterCase letter_case = LetterCase::ignored) const;
  void require_keys_among(Words allowed, const std::vector<Home>& homes) const;
  std::optional<Value> find(std::string_view key) const;  // In any letter case.

  std::optional<std::int64_t> whole_number() const;  // Such as 5, 5.0 or "5".
  std::int64_t number(std::int64_t min, std::int64_t max) const;
  bool boolean() const;

  // The index of this value, or of its key, among `choices`. `what` names one, as in "a pool".
  std::size_t one_of(Words choices, const std::string& what) const;
  std::size_t key_among(Words choices, const std::string& what) const;

 private:
  void require(Node::Kind kind) const;
  Value member(const Node& child) const;
  std::size_t choose(std::string_view word, Words choices, const std::string& what) const;

  const Node* node_;
  const std::string* file_;
  std::string where_;
};

// In quotes, on one line and of modest length.
std::string shown(std::string_view text);

}  // namespace tidepool::config
