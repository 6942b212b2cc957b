#pragma once

#include <string>

#include "service/runs/model/run_record.h"

namespace tidepool::service {

struct StoreStats {
  StoreTotals totals;
  std::string error;  // Why runs cannot be stored; empty when they can.
};

}  // namespace tidepool::service
