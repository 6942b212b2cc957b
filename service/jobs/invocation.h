#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/job_settings.h"

namespace tidepool::service {

struct UploadedFile {
  std::string param;           // In lower case.
  std::filesystem::path path;  // Its file name is the safe form of the caller's. It need not exist.
};

// What a caller and the server give one run, besides its input.
struct RunArguments {
  std::string_view query;  // Escaped, as a URL's is. A list repeats its name.
  std::vector<UploadedFile> files;
  std::filesystem::path out;  // The run's {@out}. Empty if it has none, and in a mere check.
};

// What sets one run of a job apart from the next, besides its input.
struct Invocation {
  // The arguments that one list gave, as a word of its own. PowerShell takes them as one array.
  struct List {
    std::size_t begin = 0, size = 0;
    bool operator==(const List&) const = default;
  };

  std::vector<std::string> arguments;  // Those that follow the command's fixed words.
  std::vector<List> lists;
  std::map<std::string, std::string> variables;  // They go on top of the job's `env`.
  std::filesystem::path cwd;                     // Set if the job runs in {@out}.
  std::string shown_params;  // A JSON object, with defaults. A secret is null, a file its name.
  std::string typed_params;  // The same with real secrets and paths, for the script alone.
  std::vector<std::string> secrets;  // The values of secret params.
};

// The caller's mistake, in words for the caller.
class BadParams : public std::runtime_error {
 public:
  explicit BadParams(const std::string& message, std::string name = {})
      : std::runtime_error(message), param(std::move(name)) {}

  std::string param;  // Empty unless it concerns one that the job has.
};

// Turns a caller's params into an Invocation. Any thread.
class CommandTemplate {
 public:
  // The settings must outlive this.
  explicit CommandTemplate(const config::JobSettings& job);

  // Throws BadParams.
  Invocation fill(const RunArguments& given) const;
  Invocation fill(std::string_view query) const { return fill(RunArguments{query}); }

 private:
  using Word = std::vector<config::Piece>;

  const config::JobSettings& job_;
  std::vector<std::vector<Word>> groups_;  // Each is there whole or not at all.
  std::map<std::string, Word> variables_;  // Those of `env` that use {@out}.
};

// The reply to "HELP <job>".
std::string help_for(const std::string& name, const config::JobSettings& job);

}  // namespace tidepool::service
