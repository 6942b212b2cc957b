#pragma once

#include "tidepool/handler.h"

// The built-in verbs, which imitate the kinds of real work.
namespace tidepool::service::verbs {

Reply echo(const Request& request);
Reply work(const Request& request);   // Uses the CPU.
Reply sleep(const Request& request);  // Blocks.
Reply lock(const Request& request);   // Blocks, one request at a time.

}  // namespace tidepool::service::verbs
