#pragma once

#include <memory>
#include <string>

#include "tidepool/handler.h"
#include "tidepool/worker_local.h"

namespace tidepool {

namespace service {
struct Program;
}

// The verbs that tidepool itself runs on a pool. `run` is RUN, with the config's jobs.
enum class Builtin { echo, work, sleep, lock, run };

// A whole server program: service host, subcommands, config, logs, pools and monitoring. It starts
// with no verbs but the protocol's own, and takes its name from the executable's.
class Service {
 public:
  Service();
  ~Service();

  // `usage` is what HELP shows after the verb, such as "<key>". Throws std::invalid_argument if the
  // verb is taken, or has anything but letters, digits, "_", "-" and ".".
  Service& add(const std::string& verb, std::string usage, Handler handler);

  Service& keep(Builtin verb);

  // Runs the subcommand that the arguments name, and returns the exit code.
  int main(int argc, char** argv);

 private:
  std::unique_ptr<service::Program> program_;
};

}  // namespace tidepool
