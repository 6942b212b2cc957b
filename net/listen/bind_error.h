#pragma once

#include <stdexcept>
#include <string>

namespace tidepool::net {

class BindError : public std::runtime_error {
 public:
  BindError(const std::string& message, bool may_appear)
      : std::runtime_error(message), address_may_appear(may_appear) {}

  bool address_may_appear;  // The machine lacks it for now, as it can during boot.
};

}  // namespace tidepool::net
