#include "service/client/request.h"

#include <algorithm>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::service {

std::string frame(std::string_view request) {
  const std::string verb = split_request(request).verb;
  const bool fits_a_line = request.find_first_of("\r\n") == std::string_view::npos;
  if (!fits_a_line || verb.empty() || verb == "DATA") return frame_as_data(request);
  return std::string(request) + '\n';
}

std::string frame_as_data(std::string_view request) {
  return fmt::format("DATA {}\n{}\n", request.size(), request);
}

RequestParts split_request(std::string_view request) {
  while (!request.empty() && core::is_blank(request.front())) request.remove_prefix(1);
  const std::string_view verb = request.substr(0, request.find_first_of(" \t"));
  return {core::to_upper(verb), request.substr(std::min(verb.size() + 1, request.size()))};
}

}  // namespace tidepool::service
