#include "config/jobs.h"

#include <algorithm>

#include "config/paths.h"
#include "config/pools.h"

namespace tidepool::config {
namespace {

using Kind = Node::Kind;

constexpr const char* kCommandAdvice =
    R"(must be a list of the program and its arguments, such as ["sort", "-r"])";

void read_command(const Value& list, const Context& in, std::vector<std::string>& command) {
  if (list.node().kind != Kind::list || list.node().children.empty()) list.fail(kCommandAdvice);
  for (const Value& word : list.items()) {
    command.push_back(command.empty() ? read_program(word, in.folder) : read_argument(word));
  }
}

std::string read_variable_name(const Value& variable, const Context& /*in*/) {
  const std::string& name = variable.key();
  if (name.empty() || has_controls(name) || name.find('=') != std::string::npos) {
    variable.fail("a variable's name must not be empty, or hold = or control characters");
  }
  return name;
}

std::string read_variable(const Value& variable, const Context& /*in*/) {
  const Node& node = variable.node();
  const bool literal = node.kind == Kind::number || node.kind == Kind::boolean;
  return literal ? node.text : read_argument(variable);
}

}  // namespace

std::string read_job_name(const Value& job, const Context& in) {
  if (std::ranges::count(in.verbs, "RUN") == 0) job.fail("this program runs no jobs; remove it");
  std::string name = read_name(job, in);
  if (name.find(' ') != std::string::npos) job.fail("a job's name must be one word; use - or _");
  return name;
}

Type<std::vector<std::string>> command() {
  auto type = list_of(text(), kCommandAdvice);
  type.read = read_command;
  return type;
}

Type<std::map<std::string, std::string>> environment() {
  Type<std::string> variable = text(read_variable);
  variable.schema.set("type", Node::strings(words("string", "number", "boolean")));
  return map_of(read_variable_name, variable, LetterCase::kept);
}

void use_pool_of_run(const Context& in, JobSettings& job) {
  const auto route = in.settings.routes.find("RUN");
  if (route != in.settings.routes.end()) job.pool = route->second;
}

}  // namespace tidepool::config
