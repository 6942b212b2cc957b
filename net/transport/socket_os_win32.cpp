#include <winsock2.h>
#include <ws2ipdef.h>
// After those, which they need.
#include <iphlpapi.h>
#include <mstcpip.h>

#include <algorithm>
#include <span>
#include <vector>

#include "core/os/version_win32.h"
#include "net/transport/socket_os.h"

namespace tidepool::net {
namespace {

template <typename Table>
bool table_has(std::uint16_t port, ULONG family, TCP_TABLE_CLASS which) {
  std::vector<Table> room;
  DWORD size = 0, error = ERROR_INSUFFICIENT_BUFFER;
  while (error == ERROR_INSUFFICIENT_BUFFER) {
    room.resize(64 + 2 * size / sizeof(Table));  // It may have grown meanwhile.
    size = static_cast<DWORD>(room.size() * sizeof(Table));
    error = GetExtendedTcpTable(room.data(), &size, FALSE, family, which, 0);
  }
  const std::span rows(&room.front().table[0], error == NO_ERROR ? room.front().dwNumEntries : 0);
  return std::ranges::any_of(
      rows, [&](const auto& row) { return ntohs(static_cast<u_short>(row.dwLocalPort)) == port; });
}

bool is_listed(std::uint16_t port, TCP_TABLE_CLASS which) {
  return table_has<MIB_TCPTABLE_OWNER_PID>(port, AF_INET, which) ||
         table_has<MIB_TCP6TABLE_OWNER_PID>(port, AF_INET6, which);
}

}  // namespace

std::error_code claim_port_exclusively(NativeSocket socket) {
  const BOOL on = TRUE;
  const auto* value = reinterpret_cast<const char*>(&on);
  if (setsockopt(socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, value, sizeof on) == 0) return {};
  return {WSAGetLastError(), std::system_category()};
}

// SOMAXCONN_HINT(65535), which MinGW's headers lack.
int longest_backlog() { return -65535; }

bool is_missing_address(const std::error_code& error) { return error.value() == WSAEADDRNOTAVAIL; }

// Listeners first: a busy machine's table of connections is slow to read.
bool is_kept_for_old_connections(std::uint16_t port) {
  return !is_listed(port, TCP_TABLE_OWNER_PID_LISTENER) &&
         is_listed(port, TCP_TABLE_OWNER_PID_CONNECTIONS);
}

// Before Windows 10 version 1709 there is no value for "never", and zero means the default.
void accept_refusal_at_once(NativeSocket socket) {
  static const UCHAR retries =
      os::windows_build() >= 16299 ? TCP_INITIAL_RTO_NO_SYN_RETRANSMISSIONS : 1;
  TCP_INITIAL_RTO_PARAMETERS parameters{TCP_INITIAL_RTO_UNSPECIFIED_RTT, retries};
  DWORD returned = 0;
  WSAIoctl(socket, SIO_TCP_INITIAL_RTO, &parameters, sizeof parameters, nullptr, 0, &returned,
           nullptr, nullptr);
}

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

// Windows does not say. It buffers little beyond the pending write, whose end shows the progress.
std::size_t unacknowledged_bytes(NativeSocket /*socket*/) { return 0; }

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
