#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tidepool/handler.h"

namespace tidepool::service {

struct Verb {
  std::string name;  // In upper case.
  std::string usage;
  Handler handler;
};

// What tidepool's main, or an embedder's, has put together.
struct Program {
  std::string name;  // The default name of the service and of its data folder.
  std::vector<Verb> verbs;
  bool runs_jobs = false;

  // If set, it ends the banner in place of the usual line to try. It gets the first listener's URL.
  std::function<std::string(const std::string& url)> lines_to_try;

  // Every verb that runs on a pool, RUN among them.
  std::vector<std::string> verb_names() const {
    std::vector<std::string> names;
    names.reserve(verbs.size() + 1);
    for (const Verb& verb : verbs) names.push_back(verb.name);
    if (runs_jobs) names.emplace_back("RUN");
    return names;
  }
};

// Exit codes. A subcommand that throws config::Error or UsageError exits with kBadInput, and one
// that throws anything else with kFailure; the message goes to standard error.
inline constexpr int kSuccess = 0, kFailure = 1, kBadInput = 2;

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tidepool::service
