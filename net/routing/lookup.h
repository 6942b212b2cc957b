#pragma once

#include <algorithm>
#include <string_view>

#include "core/text.h"
#include "net/routing/server_settings.h"

// What the words of a request name, whoever sends it. Each gives null for a name that is not known.
namespace tidepool::net {

inline const Command* command_named(const ServerSettings& settings, std::string_view verb) {
  for (const Command& command : settings.commands) {
    if (core::equal_ignoring_case(verb, command.verb)) return &command;
  }
  return nullptr;
}

// Takes the word that names a job, with its params, from the front of a verb's argument.
inline std::string_view take_job_word(std::string_view& argument) {
  argument.remove_prefix(std::min(argument.find_first_not_of(" \t"), argument.size()));
  return core::take_word(argument);
}

// The job with the longest name that is all of `word`, or all before a "?" and its params.
inline const Target* job_named(const Command& command, std::string_view word) {
  const Target* found = nullptr;
  for (const Target& job : command.jobs) {
    const std::size_t size = job.name.size();
    if (!core::equal_ignoring_case(word.substr(0, size), job.name)) continue;
    const bool fits = word.size() == size || word[size] == '?';
    if (fits && (!found || size > found->name.size())) found = &job;
  }
  return found;
}

}  // namespace tidepool::net
