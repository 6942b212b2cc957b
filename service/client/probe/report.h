#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "service/client/probe/probe.h"

namespace tidepool::service::probe {

std::string_view name_of(Result result);

// The reports are in the order of their ports.
std::string as_text(const std::vector<Report>& reports, const Options& options);
std::string as_json(const std::vector<Report>& reports, const Options& options);

}  // namespace tidepool::service::probe
