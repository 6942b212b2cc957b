#include <winsock2.h>
// After winsock2.h, which it needs.
#include <mstcpip.h>

#include <algorithm>

#include "net/transport/socket_os.h"

namespace tidepool::net {

std::error_code claim_port_exclusively(NativeSocket socket) {
  const BOOL on = TRUE;
  const auto* value = reinterpret_cast<const char*>(&on);
  if (setsockopt(socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, value, sizeof on) == 0) return {};
  return {WSAGetLastError(), std::system_category()};
}

// SOMAXCONN_HINT(65535), which MinGW's headers lack.
int longest_backlog() { return -65535; }

bool is_missing_address(const std::error_code& error) { return error.value() == WSAEADDRNOTAVAIL; }

bool is_out_of_resources(const std::error_code& error) {
  const int code = error.value();
  return code == WSAEMFILE || code == WSAENOBUFS || code == ERROR_NOT_ENOUGH_MEMORY ||
         code == ERROR_NO_SYSTEM_RESOURCES;
}

std::string_view bind_advice(const std::error_code& error) {
  if (error.value() == WSAEADDRINUSE) {
    return "the port is in use; stop the program that has it (netstat -abno) or choose another";
  }
  if (error.value() == WSAEACCES) {
    return "the port is in use, or reserved (netsh int ipv4 show excludedportrange protocol=tcp)";
  }
  return {};
}

void set_keepalive(NativeSocket socket, std::chrono::milliseconds idle) {
  const auto milliseconds = static_cast<ULONG>(idle.count());
  tcp_keepalive values{milliseconds > 0, milliseconds, std::min<ULONG>(milliseconds, 10'000)};
  DWORD returned = 0;
  WSAIoctl(socket, SIO_KEEPALIVE_VALS, &values, sizeof values, nullptr, 0, &returned, nullptr,
           nullptr);
}

bool is_broken(NativeSocket socket) {
  return send(socket, "", 0, 0) == SOCKET_ERROR && WSAGetLastError() != WSAEWOULDBLOCK;
}

bool has_unacknowledged_output(NativeSocket socket) {
  // SIO_TCP_INFO, from Windows 10 version 1703, and the start of its TCP_INFO_v0. MinGW's headers
  // lack both. A connection leaves FIN_WAIT_1 when all that it sent has been acknowledged.
  constexpr DWORD kTcpInfo = _WSAIORW(IOC_VENDOR, 39);
  constexpr DWORD kFinWait1 = 5;
  struct alignas(8) {
    DWORD state;
    char rest[84];
  } info{};
  DWORD version = 0, returned = 0;
  return WSAIoctl(socket, kTcpInfo, &version, sizeof version, &info, sizeof info, &returned,
                  nullptr, nullptr) == 0 &&
         info.state == kFinWait1;
}

// Windows has no such limit on sockets.
std::size_t raise_descriptor_limit() { return SIZE_MAX; }

}  // namespace tidepool::net
