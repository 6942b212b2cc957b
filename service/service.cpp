#include "tidepool/service.h"

#include <algorithm>
#include <stdexcept>

#include "core/text.h"
#include "net/options.h"
#include "service/cli/command_line.h"
#include "service/host/host.h"
#include "service/verbs/verbs.h"

namespace tidepool {
namespace {

std::string free_verb(const service::Program& program, const std::string& verb) {
  std::string name = core::to_upper(verb);
  if (name.empty() ||
      name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.") != std::string::npos) {
    throw std::invalid_argument('"' + verb + "\" cannot be a verb: use letters and digits");
  }
  if (name == "DATA" || std::ranges::count(net::kProtocolVerbs, name) > 0 ||
      std::ranges::count(program.verb_names(), name) > 0) {
    throw std::invalid_argument("the verb " + name + " is taken");
  }
  return name;
}

}  // namespace

Service::Service() : program_(std::make_unique<service::Program>()) {}

Service::~Service() = default;

Service& Service::add(const std::string& verb, std::string usage, Handler handler) {
  if (!handler) throw std::invalid_argument("the verb " + verb + " has no handler");
  program_->verbs.push_back({free_verb(*program_, verb), std::move(usage), std::move(handler)});
  return *this;
}

Service& Service::keep(Builtin verb) {
  switch (verb) {
    case Builtin::echo:
      return add("ECHO", "<text>", service::verbs::echo);
    case Builtin::work:
      return add("WORK", "<loops>", service::verbs::work);
    case Builtin::sleep:
      return add("SLEEP", "<ms>", service::verbs::sleep);
    case Builtin::lock:
      return add("LOCK", "<ms>", service::verbs::lock);
    case Builtin::run:
      free_verb(*program_, "RUN");
      program_->runs_jobs = true;
  }
  return *this;
}

int Service::main(int argc, char** argv) {
  const std::vector<std::string> arguments = service::enter_process(argc, argv);
  program_->name = service::executable_name();
  return service::run_command_line(*program_, arguments);
}

}  // namespace tidepool
