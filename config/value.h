#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "config/document.h"
#include "config/keys.h"

namespace tidepool::config {

// A view of one value in a document, read as the type its setting needs. A reader that meets
// anything else throws Error with the file, the line, the key and the fix.
class Value {
 public:
  Value(const Node& node, const std::string& file, std::string where = {})
      : node_(&node), file_(&file), where_(std::move(where)) {}

  const Node& node() const { return *node_; }
  const std::string& key() const { return node_->key; }

  [[noreturn]] void fail(const std::string& problem) const;

  // These never quote the value, so they are safe for secrets.
  const std::string& text() const;
  std::vector<Value> items() const;
  std::vector<Value> members() const;        // No two keys may differ only in letter case.
  std::vector<Value> cased_members() const;  // They may.

  std::size_t number(std::size_t min, std::size_t max) const;

  // The index of this value, or of its key, among `choices`. `what` names one, as in "a pool".
  std::size_t one_of(keys::Words choices, const std::string& what) const;
  std::size_t key_among(keys::Words choices, const std::string& what) const;

 private:
  void require(Node::Kind kind) const;
  std::vector<Value> unique_members(bool fold_case) const;
  std::size_t choose(std::string_view word, keys::Words choices, const std::string& what) const;

  const Node* node_;
  const std::string* file_;
  std::string where_;
};

// An object whose keys are fixed.
class Section {
 public:
  Section(const Value& object, keys::Words allowed);

  std::optional<Value> find(std::string_view key) const;

  // These leave `setting` alone if the key is absent.
  void read(std::string_view key, std::size_t& setting, std::size_t min, std::size_t max) const;
  void read(std::string_view key, std::chrono::milliseconds& setting, std::size_t min) const;

  template <typename Enum>
  void read(std::string_view key, Enum& setting, keys::Words names, const std::string& what) const {
    if (const auto value = find(key)) setting = static_cast<Enum>(value->one_of(names, what));
  }

 private:
  std::vector<Value> members_;
};

// In quotes, on one line and of modest length.
std::string shown(std::string_view text);

}  // namespace tidepool::config
