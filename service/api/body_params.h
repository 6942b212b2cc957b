#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/job_param.h"
#include "net/error.h"

// A body that carries params.
namespace tidepool::service {

// Appends those of a form or of a JSON object to the query. `curl -d` calls either a form, so the
// body itself says which it is.
std::optional<net::Error> add_params_of_body(std::string& query, std::string_view body,
                                             bool is_json);

// Whether the body names some of these params, and nothing else.
bool looks_like_params(std::string_view body, const config::Params& params);

}  // namespace tidepool::service
