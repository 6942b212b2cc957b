#include <cerrno>

#include "net/transport/socket_error.h"

namespace tidepool::net {

std::string describe(const std::error_code& error) { return error.message(); }

bool is_refusal(const std::error_code& error) {
  return error.value() == ECONNREFUSED || error.value() == ECONNRESET;
}

}  // namespace tidepool::net
