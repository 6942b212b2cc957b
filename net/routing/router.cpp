#include "net/routing/router.h"

#include <algorithm>

#include "core/text.h"

namespace tidepool::net {
namespace {

// Client text for an error message: short, and printable ASCII.
std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, 32));
  std::ranges::replace_if(
      shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + shown + '"';
}

Refusal unknown(std::string_view verb) {
  return {"unknown_command", excerpt(verb) + " is not offered here; HELP lists what is"};
}

Refusal jobs_need_auth() { return {"unauthorized", "jobs need AUTH on this listener"}; }

// The job with the longest name that is all of `word`, or all before a "?" and its params.
const Target* find_job(const Command& command, std::string_view word) {
  const Target* found = nullptr;
  for (const Target& job : command.jobs) {
    const std::size_t size = job.name.size();
    if (!core::equal_ignoring_case(word.substr(0, size), job.name)) continue;
    const bool fits = word.size() == size || (word[size] == '?' && job.problem_with);
    if (fits && (!found || size > found->name.size())) found = &job;
  }
  return found;
}

}  // namespace

std::optional<Refusal> Router::check(std::string_view verb) const {
  if (!access_.is_signed_in(settings_)) return Refusal{"unauthorized", "send AUTH <token> first"};
  if (!offers(verb)) return unknown(verb);
  return std::nullopt;
}

std::variant<Routed, Refusal> Router::route(std::string_view verb,
                                            std::string_view argument) const {
  if (auto refusal = check(verb)) return std::move(*refusal);
  const Command* command = find_command(verb);
  if (!command) return unknown(verb);
  if (!command->route.has_handler()) return route_to_job(*command, argument);
  if (command->serves_runs && !access_.may_run_jobs(settings_)) return jobs_need_auth();
  return Routed{.route = &command->route, .argument = argument, .depends_on_verb_alone = true};
}

std::variant<Routed, Refusal> Router::route_to_job(const Command& command,
                                                   std::string_view argument) const {
  if (!access_.may_run_jobs(settings_)) return jobs_need_auth();
  argument.remove_prefix(std::min(argument.find_first_not_of(" \t"), argument.size()));
  const std::string_view word = core::take_word(argument);
  const Target* job = find_job(command, word);
  if (!job) {
    const std::string_view name = word.substr(0, word.find('?'));
    return Refusal{"bad_request", "no job is named " + excerpt(name) + "; HELP lists them"};
  }
  const std::string_view params = word.substr(std::min(job->name.size() + 1, word.size()));
  if (auto problem = job->problem_with ? job->problem_with(params) : std::nullopt) {
    return Refusal{"bad_request", std::move(*problem)};
  }
  return Routed{&job->route, argument, params};
}

std::string Router::help(std::string_view topic) const {
  const bool has_jobs = std::ranges::any_of(
      settings_.commands, [](const Command& command) { return !command.jobs.empty(); });
  std::string verbs, jobs;
  for (const Command& command : settings_.commands) {
    if (!offers(command.verb) || (command.serves_runs && !has_jobs)) continue;
    verbs += command.verb + (command.usage.empty() ? "" : " ") + command.usage + ", ";
    if (!access_.may_run_jobs(settings_) || !jobs.empty())
      continue;  // RUN and START have the same.
    for (const Target& job : command.jobs) {
      if (core::equal_ignoring_case(core::trim(topic), job.name)) return job.help;
      jobs += (jobs.empty() ? "; jobs: " : ", ") + job.name;
    }
  }
  for (const std::string verb : {"STATS", "WHO"}) {
    if (offers(verb)) verbs += verb + ", ";
  }
  return verbs + "PING, AUTH <token>, HELP, QUIT" + jobs;
}

const Command* Router::find_command(std::string_view verb) const {
  for (const Command& command : settings_.commands) {
    if (core::equal_ignoring_case(verb, command.verb)) return &command;
  }
  return nullptr;
}

bool Router::offers(std::string_view verb) const {
  const auto is_it = [verb](const auto& listed) { return core::equal_ignoring_case(verb, listed); };
  return !listener_.verbs || std::ranges::any_of(*listener_.verbs, is_it);
}

}  // namespace tidepool::net
