#pragma once

#include "net/http/exchange.h"
#include "service/api/context.h"

// The routes under /runs.
namespace tidepool::service {

void serve_run_list(const SharedContext& context, net::Exchange& exchange);
void serve_run_status(const SharedContext& context, net::Exchange& exchange);
void serve_run_cancel(const SharedContext& context, net::Exchange& exchange);
void serve_run_ticket(const SharedContext& context, net::Exchange& exchange);

// These two take a ticket in place of a key.
void serve_run_output(const SharedContext& context, net::Exchange& exchange);
void serve_run_file(const SharedContext& context, net::Exchange& exchange);

// The Content-Type of a run's standard output.
std::string output_type_of(const config::JobSettings& job, const RunStatus& run);

}  // namespace tidepool::service
