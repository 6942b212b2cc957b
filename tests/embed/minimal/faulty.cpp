// Handlers that go wrong in each of the ways that the server must survive.

#include <tidepool/service.h>

#include <chrono>
#include <stdexcept>
#include <thread>

using tidepool::Reply;
using tidepool::Request;

int main(int argc, char** argv) {
  tidepool::Service service;
  service.add("HANG", "", [](const Request&) -> Reply {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  });
  service.add("THROW", "<text>", [](const Request& request) -> Reply {
    throw std::runtime_error(std::string(request.argument));
  });
  service.keep(tidepool::Builtin::echo);
  return service.main(argc, argv);
}
