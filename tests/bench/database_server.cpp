// A service with one verb, SQL <statement>, run on the worker's own PostgreSQL connection. libpq's
// environment variables say where the server is.
#include <postgresql/libpq-fe.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "tidepool/service.h"
#include "tidepool/worker_local.h"

namespace {

class Postgres {
 public:
  Postgres() {
    if (PQstatus(connection_.get()) != CONNECTION_OK) throw std::runtime_error(error());
  }

  tidepool::Reply run(const std::string& statement) {
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(
        PQexec(connection_.get(), statement.c_str()), PQclear);
    const bool failed = PQresultStatus(result.get()) == PGRES_FATAL_ERROR;
    return failed ? tidepool::Reply::failed(error()) : tidepool::Reply::ok("");
  }

 private:
  std::string error() const { return PQerrorMessage(connection_.get()); }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{PQconnectdb(""), PQfinish};
};

}  // namespace

int main(int argc, char** argv) {
  tidepool::WorkerLocal<Postgres> connections;
  tidepool::Service service;
  service.add("SQL", "<statement>", [&](const tidepool::Request& request) {
    return connections.get().run(std::string(request.argument));
  });
  return service.main(argc, argv);
}
