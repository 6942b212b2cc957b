#include <winsock2.h>

#include <string_view>

#include "net/transport/socket_error.h"

namespace tidepool::net {
namespace {

// Overlapped calls fail with the system's number, and the others with Winsock's.
int winsock_number(int code) {
  switch (code) {
    case ERROR_CONNECTION_REFUSED:
    case ERROR_PORT_UNREACHABLE:
      return WSAECONNREFUSED;
    case ERROR_NETNAME_DELETED:
      return WSAECONNRESET;
    case ERROR_CONNECTION_ABORTED:
      return WSAECONNABORTED;
    case ERROR_NETWORK_UNREACHABLE:
      return WSAENETUNREACH;
    case ERROR_HOST_UNREACHABLE:
      return WSAEHOSTUNREACH;
    case ERROR_SEM_TIMEOUT:
      return WSAETIMEDOUT;
    default:
      return code;
  }
}

// In the words that Linux uses, so that one manual serves both.
const char* words_for(int code) {
  switch (code) {
    case WSAEACCES:
      return "Permission denied";
    case WSAEADDRINUSE:
      return "Address already in use";
    case WSAEADDRNOTAVAIL:
      return "Cannot assign requested address";
    case WSAEAFNOSUPPORT:
      return "Address family not supported by protocol";
    case WSAECONNABORTED:
      return "Software caused connection abort";
    case WSAECONNREFUSED:
      return "Connection refused";
    case WSAECONNRESET:
      return "Connection reset by peer";
    case WSAEHOSTUNREACH:
      return "No route to host";
    case WSAEMFILE:
      return "Too many open files";
    case WSAEMSGSIZE:
      return "Message too long";
    case WSAENETUNREACH:
      return "Network is unreachable";
    case WSAENOBUFS:
      return "No buffer space available";
    case WSAETIMEDOUT:
      return "Connection timed out";
    case WSAHOST_NOT_FOUND:
    case WSANO_DATA:
      return "Host not found";
    case WSATRY_AGAIN:
      return "Host not found, try again later";
    default:
      return nullptr;
  }
}

}  // namespace

std::string describe(const std::error_code& error) {
  if (!std::string_view(error.category().name()).ends_with("system")) return error.message();
  if (const char* words = words_for(winsock_number(error.value()))) return words;
  return "Windows error " + std::to_string(error.value()) + " (see: net helpmsg " +
         std::to_string(error.value()) + ')';
}

bool is_refusal(const std::error_code& error) {
  const int code = winsock_number(error.value());
  return code == WSAECONNREFUSED || code == WSAECONNRESET;
}

}  // namespace tidepool::net
