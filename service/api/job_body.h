#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "config/job_settings.h"
#include "net/http/exchange.h"
#include "service/runs/runs.h"

// The body of a call: a job's input, or else its params and files.
namespace tidepool::service {

inline constexpr std::string_view kFormType = "application/x-www-form-urlencoded";

net::BodyLimit body_limit_of(const net::Exchange& exchange, const config::JobSettings& job);

// No body is unpacked. A job that does not state `stdin` gets it as it came, with a line in the
// log.
std::optional<net::Error> check_content_coding(const net::Exchange& exchange,
                                               const std::string& name,
                                               const config::JobSettings& job);

// Answers a request whose body has all arrived.
using PlaceOrder = std::function<void(net::Exchange&, RunOrder)>;

// Adds the body to the order and then calls `place`, unless it refuses the request. The job must
// last as long as `place` does.
void read_job_body(net::Exchange& exchange, Runs& runs, const config::JobSettings& job,
                   RunOrder order, PlaceOrder place);

}  // namespace tidepool::service
