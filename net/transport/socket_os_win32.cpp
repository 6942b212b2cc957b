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
void add_states_on(std::uint16_t port, ULONG family, std::vector<DWORD>& states) {
  std::vector<Table> room(64);
  for (DWORD error = ERROR_INSUFFICIENT_BUFFER; error != NO_ERROR;) {
    if (error != ERROR_INSUFFICIENT_BUFFER) return;
    room.resize(2 * room.size());
    auto size = static_cast<DWORD>(room.size() * sizeof(Table));
    error = GetExtendedTcpTable(room.data(), &size, FALSE, family, TCP_TABLE_OWNER_PID_ALL, 0);
  }
  for (const auto& row : std::span(&room.front().table[0], room.front().dwNumEntries)) {
    if (ntohs(static_cast<u_short>(row.dwLocalPort)) == port) states.push_back(row.dwState);
  }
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

bool is_kept_for_old_connections(std::uint16_t port) {
  std::vector<DWORD> states;
  add_states_on<MIB_TCPTABLE_OWNER_PID>(port, AF_INET, states);
  add_states_on<MIB_TCP6TABLE_OWNER_PID>(port, AF_INET6, states);
  return !states.empty() && std::ranges::count(states, DWORD{MIB_TCP_STATE_LISTEN}) == 0;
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
