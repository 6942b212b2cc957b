#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "config/job_settings.h"

namespace tidepool::service {

// What sets one run of a job apart from the next, besides its input.
struct Invocation {
  std::vector<std::string> arguments;  // Those that follow the command's fixed words.
  std::map<std::string, std::string> variables;
};

// The caller's mistake, in words for the caller.
class BadParams : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Turns a caller's params into an Invocation. Any thread.
class CommandTemplate {
 public:
  // The settings must outlive this.
  explicit CommandTemplate(const config::JobSettings& job);

  // `query` is escaped as a URL's is. Throws BadParams.
  Invocation fill(std::string_view query) const;

 private:
  using Word = std::vector<config::Piece>;

  const config::Params& params_;
  std::vector<std::vector<Word>> groups_;  // Each is there whole or not at all.
};

// The reply to "HELP <job>".
std::string help_for(const std::string& name, const config::JobSettings& job);

}  // namespace tidepool::service
