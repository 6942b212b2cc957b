#include "service/client/call.h"

#include <string_view>

#include "core/url.h"
#include "service/program.h"

namespace tidepool::service {

std::string job_with_params(const std::string& job, const std::vector<std::string>& params) {
  if (job.empty() || job.find_first_of(" \t\r\n") != std::string::npos) {
    throw UsageError("a job's name is one word; \"send HELP\" lists them");
  }
  std::string query;
  for (const std::string_view param : params) {
    const std::string_view name = param.substr(0, param.find('='));
    if (name.empty()) throw UsageError("each param needs a name, as in top=5");
    query += (query.empty() ? '?' : '&') + core::percent_encoded(name);
    if (name != param) query += '=' + core::percent_encoded(param.substr(name.size() + 1));
  }
  return job + query;
}

}  // namespace tidepool::service
