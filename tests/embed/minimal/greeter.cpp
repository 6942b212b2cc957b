#include <tidepool/service.h>

int main(int argc, char** argv) {
  tidepool::Service service;
  service.add("GREET", "", [](const tidepool::Request& request) {
    return tidepool::Reply::ok(request.app.text("greeting", "Hello") + ", " +
                               std::string(request.peer));
  });
  return service.main(argc, argv);
}
