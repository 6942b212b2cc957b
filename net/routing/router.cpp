#include "net/routing/router.h"

#include <algorithm>

#include "core/text.h"
#include "net/routing/lookup.h"

namespace tidepool::net {
namespace {

// Client text for an error message: short, and printable ASCII.
std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, 32));
  std::ranges::replace_if(
      shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + shown + '"';
}

Error unknown(std::string_view verb) {
  return {ErrorCode::unknown_command, excerpt(verb) + " is not offered here; HELP lists what is"};
}

Error no_job(std::string_view name) {
  return {ErrorCode::not_found, "no job is named " + excerpt(name) + "; HELP lists them"};
}

bool is_for_jobs(const Command& command) { return command.serves_runs || !command.route.is_set(); }

}  // namespace

bool Router::is_pool_verb(std::string_view verb) const {
  const Command* command = find_command(verb);
  return command && !is_for_jobs(*command);
}

std::optional<Error> Router::check_listener(std::string_view verb) const {
  if (!access_.is_signed_in(settings_))
    return Error{ErrorCode::unauthorized, "send AUTH <token> first"};
  if (!offers(verb)) return unknown(verb);
  return std::nullopt;
}

std::optional<Error> Router::check(std::string_view verb) const {
  if (auto refusal = check_listener(verb)) return refusal;
  const Key* const used = key();
  if (!used || used->opens_verb(verb)) return std::nullopt;
  return access_.forbid(*used, "use the verb " + excerpt(verb));
}

std::optional<Error> Router::check_use_of_runs(std::string_view verb) const {
  if (auto refusal = check_listener(verb)) return refusal;
  if (!access_.may_run_jobs(settings_))
    return Error{ErrorCode::unauthorized, "jobs need AUTH on this listener"};
  const Key* const used = key();
  if (!used || !used->jobs.empty()) return std::nullopt;
  return access_.forbid(*used, "run any job");
}

bool Router::may_run(std::string_view job) const {
  const Key* const used = key();
  return access_.may_run_jobs(settings_) && (!used || used->opens_job(job));
}

std::optional<Error> Router::check_job(std::string_view verb, std::string_view job) const {
  const Key* const used = key();
  if (auto refusal = check_use_of_runs(verb)) return refusal;
  if (!used || used->opens_job(job)) return std::nullopt;
  return access_.forbid(*used, "run the job " + excerpt(job));
}

std::variant<Routed, Error> Router::route(std::string_view verb, std::string_view argument) const {
  const Command* command = find_command(verb);
  if (!command) return check_listener(verb).value_or(unknown(verb));
  if (auto refusal = is_for_jobs(*command) ? check_use_of_runs(verb) : check(verb)) {
    return std::move(*refusal);
  }
  if (!command->route.is_set()) return route_to_job(*command, argument);
  return Routed{.route = &command->route, .argument = argument, .key = key()};
}

std::variant<Routed, Error> Router::route_to_job(const Command& command,
                                                 std::string_view argument) const {
  const std::string_view word = take_job_word(argument);
  const Target* job = job_named(command, word);
  if (!job) return no_job(word.substr(0, word.find('?')));
  if (auto refusal = check_job(command.verb, job->name)) return std::move(*refusal);
  return Routed{.route = &job->route,
                .argument = argument,
                .params = word.substr(std::min(job->name.size() + 1, word.size()))};
}

std::string Router::help(std::string_view topic) const {
  const bool has_jobs = std::ranges::any_of(
      settings_.commands, [](const Command& command) { return !command.jobs.empty(); });
  const auto is_listed = [this](std::string_view verb, bool is_for_jobs) {
    return offers(verb) &&
           (!key() || (is_for_jobs ? !key()->jobs.empty() : key()->opens_verb(verb)));
  };
  std::string verbs, jobs;
  for (const Command& command : settings_.commands) {
    if (!is_listed(command.verb, is_for_jobs(command)) || (command.serves_runs && !has_jobs))
      continue;
    verbs += command.verb + (command.usage.empty() ? "" : " ") + command.usage + ", ";
    if (!jobs.empty()) continue;  // RUN and START have the same.
    for (const Target& job : command.jobs) {
      if (!may_run(job.name)) continue;
      if (core::equal_ignoring_case(core::trim(topic), job.name)) return job.help;
      jobs += (jobs.empty() ? "; jobs: " : ", ") + job.name;
    }
  }
  for (const std::string verb : {"STATS", "WHO"}) {
    if (is_listed(verb, false)) verbs += verb + ", ";
  }
  return verbs + "PING, AUTH <token>, HELP, QUIT" + jobs;
}

const Command* Router::find_command(std::string_view verb) const {
  return command_named(settings_, verb);
}

bool Router::offers(std::string_view verb) const {
  const auto is_it = [verb](const auto& listed) { return core::equal_ignoring_case(verb, listed); };
  return !listener_.verbs || std::ranges::any_of(*listener_.verbs, is_it);
}

}  // namespace tidepool::net
