#pragma once

#include <functional>
#include <optional>

#include "service/client/probe/survey.h"

// A probe can cause the fault that it sees, so each fault is tried again before it is reported.
namespace tidepool::service::probe {

// Surveys the same address at that rate. Gives nothing once the user has pressed Ctrl+C.
using AskAgain = std::function<std::optional<Reports>(const Options&, std::optional<double> rate)>;

// Tries the ports that were not reached more and more slowly, for as long as that reaches more.
void retry_unreached(Reports& reports, const Options& options, const AskAgain& ask);

// Measures loss again more and more slowly, for as long as it clearly falls. A port that fails
// such a try, as by answering none of it, gets that try's result.
void retry_lossy(Reports& reports, const Options& options, const AskAgain& ask);

// Says of each port that timed out with --size whether a small message gets through.
void retry_small(Reports& reports, const Options& options, const AskAgain& ask);

}  // namespace tidepool::service::probe
