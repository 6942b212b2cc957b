#pragma once

#include "net/http/exchange.h"
#include "service/api/context.h"

namespace tidepool::service {

// /jobs/<name>, for a caller with a key or for a webhook.
void serve_job(const SharedContext& context, net::Exchange& exchange);

}  // namespace tidepool::service
