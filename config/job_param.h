#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tidepool::config {

inline constexpr std::array<std::string_view, 4> kParamTypeNames = {"text", "name", "integer",
                                                                    "flag"};

// A value that a caller gives a job.
struct Param {
  enum class Type { text, name, integer, flag };

  static constexpr std::size_t kMaxTextBytes = 4096, kMaxNameBytes = 255;

  // The value as the job gets it, or nothing if it does not fit. A flag's is true or false.
  std::optional<std::string> accept(std::string_view value) const;

  // Such as "a whole number from 1 to 100".
  std::string what_it_accepts() const;

  // Whether the caller, and not the config, decides what characters it has.
  bool is_free_text() const {
    return choices.empty() && (type == Type::text || type == Type::name);
  }

  bool operator==(const Param&) const = default;

  Type type = Type::text;
  std::optional<std::int64_t> min, max;
  std::vector<std::string> choices;  // If there are any, it is one of them.
  std::optional<std::string> default_value;
  bool required = true;
  std::string description;
};

// By name, in lower case.
using Params = std::map<std::string, Param>;

// The environment variable that holds a param.
std::string variable_of(std::string_view param);

// A stretch of one word of a command: plain text, or the placeholder of a declared param.
struct Piece {
  std::string_view text;
  const Params::value_type* param = nullptr;
};
std::vector<Piece> pieces_of(std::string_view word, const Params& params);

bool has_placeholder(std::string_view word, const Params& params);

}  // namespace tidepool::config
