#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "service/runs/model/run_record.h"

namespace tidepool::service {

struct StoreStats {
  StoreTotals totals;
  std::string error;  // Why runs cannot be stored; empty when they can.

  // By job: the queued runs that have failed since the start because it has left the config.
  std::map<std::string, std::uint64_t> failed_without_job;
};

}  // namespace tidepool::service
