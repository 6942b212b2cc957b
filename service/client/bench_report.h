#pragma once

#include "service/client/bench.h"

namespace tidepool::service {

// Runs a bench and prints its result: as JSON, or for a person, with progress on standard error.
// Then throws if any reply was missing, wrong, or an error other than a refusal.
void bench_and_print(const BenchOptions& options, bool as_json);

}  // namespace tidepool::service
