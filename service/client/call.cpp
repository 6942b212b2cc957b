#include "service/client/call.h"

#include <string_view>

#include "core/format.h"
#include "core/text.h"
#include "service/program.h"

namespace tidepool::service {
namespace {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const char lower = core::to_lower(c);
    const bool is_plain = (lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9') || c == '-' ||
                          c == '_' || c == '.';
    result += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return result;
}

}  // namespace

std::string job_with_params(const std::string& job, const std::vector<std::string>& params) {
  if (job.empty() || job.find_first_of(" \t\r\n") != std::string::npos) {
    throw UsageError("a job's name is one word; \"send HELP\" lists them");
  }
  std::string query;
  for (const std::string_view param : params) {
    const std::string_view name = param.substr(0, param.find('='));
    if (name.empty()) throw UsageError("each param needs a name, as in top=5");
    query += (query.empty() ? '?' : '&') + escaped(name);
    if (name != param) query += '=' + escaped(param.substr(name.size() + 1));
  }
  return job + query;
}

}  // namespace tidepool::service
