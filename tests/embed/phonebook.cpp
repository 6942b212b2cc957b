#include <tidepool/service.h>
#include <tidepool/worker_local.h>

#include "database.h"

int main(int argc, char** argv) {
  tidepool::WorkerLocal<Database> databases;

  tidepool::Service service;
  service.add("LOOKUP", "<name>", [&](const tidepool::Request& request) {
    if (request.argument.empty()) return tidepool::Reply::bad_request("give a name");
    Database& database = databases.get(request.app.path("database", "phonebook.db"));
    const std::stop_callback cancel(request.stop, [&] { database.interrupt(); });
    const auto number = database.find("SELECT number FROM people WHERE name = ?", request.argument);
    return number ? tidepool::Reply::ok(*number) : tidepool::Reply::failed("no such name");
  });
  service.keep(tidepool::Builtin::echo);
  return service.main(argc, argv);
}
