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

inline constexpr std::array<std::string_view, 7> kParamTypeNames = {
    "text", "name", "integer", "flag", "number", "date", "file"};

// A value that a caller gives a job.
struct Param {
  enum class Type { text, name, integer, flag, number, date, file };

  static constexpr std::size_t kMaxTextBytes = 4096, kMaxNameBytes = 255;

  // A list must fit a Windows command line.
  static constexpr std::size_t kMaxListValues = 1000, kMaxListBytes = 16'384;

  // One value as the job gets it, or nothing if it does not fit. A flag's is true or false. No text
  // fits a file.
  std::optional<std::string> accept(std::string_view value) const;

  // Such as "a whole number from 1 to 100".
  std::string what_it_accepts() const;

  // Whether the caller, and not the config, decides what characters it has.
  bool is_free_text() const {
    return choices.empty() && (type == Type::text || type == Type::name || type == Type::file);
  }

  // What it is when the caller gives nothing: one value, those of a list, or none.
  std::vector<std::string> defaults() const;

  // Accepted values in JSON's type for them: one, or for a list an array of any length.
  std::string json_of(std::string_view value) const;
  std::string json_of(const std::vector<std::string>& values) const;

  bool operator==(const Param&) const = default;

  Type type = Type::text;
  std::optional<double> min, max;    // An integer's are whole.
  std::vector<std::string> choices;  // If there are any, it is one of them.
  std::optional<std::string> default_value;
  std::vector<std::string> default_list;  // In its place, for a list.
  bool required = true;
  std::string description;
  bool list = false;
  bool secret = false;  // Then it has neither choices nor a default.
};

// A finite number in its shortest decimal form, with no exponent: 5, -0.25.
std::string number_text(double number);

// By name, in lower case.
using Params = std::map<std::string, Param>;

// The environment variable that holds a param.
std::string variable_of(std::string_view param);

// {@here} is the folder of the file that defines the job, and is filled in when that file is read.
// {@out} is the run's own folder.
inline constexpr std::string_view kHereFolder = "{@here}", kOutFolder = "{@out}";

// A stretch of one word of a command: plain text, {@out}, or the placeholder of a declared param.
struct Piece {
  std::string_view text;
  const Params::value_type* param = nullptr;
  bool is_out_folder = false;
};
std::vector<Piece> pieces_of(std::string_view word, const Params& params);

// Whether the word can differ from run to run.
bool has_placeholder(std::string_view word, const Params& params);

}  // namespace tidepool::config
