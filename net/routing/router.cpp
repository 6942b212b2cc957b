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

Refusal forbidden(const std::string& action) {
  return {"unauthorized", "this key may not " + action, Refusal::Kind::forbidden};
}

Refusal no_job(std::string_view name) {
  return {"bad_request", "no job is named " + excerpt(name) + "; HELP lists them",
          Refusal::Kind::not_found};
}

bool is_for_jobs(const Command& command) {
  return command.serves_runs || !command.route.has_handler();
}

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

std::string_view Router::caller() const { return key() ? key()->name : std::string_view(); }

bool Router::is_pool_verb(std::string_view verb) const {
  const Command* command = find_command(verb);
  return command && !is_for_jobs(*command);
}

std::optional<Refusal> Router::check_listener(std::string_view verb) const {
  if (!access_.is_signed_in(settings_)) return Refusal{"unauthorized", "send AUTH <token> first"};
  if (!offers(verb)) return unknown(verb);
  return std::nullopt;
}

std::optional<Refusal> Router::check(std::string_view verb) const {
  if (auto refusal = check_listener(verb)) return refusal;
  if (key() && !key()->opens_verb(verb)) return forbidden("use the verb " + excerpt(verb));
  return std::nullopt;
}

std::optional<Refusal> Router::check_use_of_runs(std::string_view verb) const {
  if (auto refusal = check_listener(verb)) return refusal;
  if (!access_.may_run_jobs(settings_))
    return Refusal{"unauthorized", "jobs need AUTH on this listener"};
  if (key() && key()->jobs.empty()) return forbidden("run any job");
  return std::nullopt;
}

bool Router::may_run(std::string_view job) const {
  return access_.may_run_jobs(settings_) && (!key() || key()->opens_job(job));
}

std::variant<Routed, Refusal> Router::route(std::string_view verb,
                                            std::string_view argument) const {
  const Command* command = find_command(verb);
  if (!command) return check_listener(verb).value_or(unknown(verb));
  if (auto refusal = is_for_jobs(*command) ? check_use_of_runs(verb) : check(verb)) {
    return std::move(*refusal);
  }
  if (!command->route.has_handler()) return route_to_job(*command, argument);
  return Routed{
      .route = &command->route, .argument = argument, .depends_on_verb_alone = true, .key = key()};
}

std::variant<Routed, Refusal> Router::route_to_job(const Command& command,
                                                   std::string_view argument) const {
  argument.remove_prefix(std::min(argument.find_first_not_of(" \t"), argument.size()));
  const std::string_view word = core::take_word(argument);
  const Target* job = find_job(command, word);
  if (!job) return no_job(word.substr(0, word.find('?')));
  return route_to(*job, word.substr(std::min(job->name.size() + 1, word.size())), argument);
}

std::variant<Routed, Refusal> Router::route_job(std::string_view verb, std::string_view name,
                                                std::string_view params) const {
  if (auto refusal = check_use_of_runs(verb)) return std::move(*refusal);
  const Command* run = find_command("RUN");
  const Target* job = run ? find_job(*run, name) : nullptr;
  if (!job || job->name.size() != name.size()) return no_job(name);
  return route_to(*job, params, {});
}

std::variant<Routed, Refusal> Router::route_to(const Target& job, std::string_view params,
                                               std::string_view argument) const {
  if (!may_run(job.name)) return forbidden("run the job " + excerpt(job.name));
  if (auto problem = job.problem_with ? job.problem_with(params) : std::nullopt) {
    return Refusal{"bad_request", std::move(*problem)};
  }
  return Routed{.route = &job.route, .argument = argument, .params = params, .key = key()};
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
