#pragma once

#include <stdexcept>
#include <string>

namespace tidepool::net {

class BindError : public std::runtime_error {
 public:
  enum class Cause {
    lasting,
    missing_address,  // As it can be during boot.
    old_connections,  // Of an earlier listener.
  };

  BindError(const std::string& message, Cause why) : std::runtime_error(message), cause(why) {}

  Cause cause;
};

}  // namespace tidepool::net
