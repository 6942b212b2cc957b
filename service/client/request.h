#pragma once

#include <string>
#include <string_view>

// Requests of the work protocol as they go over the wire. Each gets exactly one reply.
namespace tidepool::service {

// A line where that carries the request intact, and otherwise a DATA frame.
std::string frame(std::string_view request);

std::string frame_as_data(std::string_view request);

struct RequestParts {
  std::string verb;  // In upper case.
  std::string_view argument;
};

RequestParts split_request(std::string_view request);

}  // namespace tidepool::service
