#pragma once

#include "net/server_stats.h"
#include "service/monitoring/service_status.h"
#include "service/monitoring/trouble_book.h"

namespace tidepool::service {

// All that is known at one moment, which each format is made from.
struct Report {
  ServiceStatus status;
  net::ServerStats server;
  Troubles troubles;
};

}  // namespace tidepool::service
