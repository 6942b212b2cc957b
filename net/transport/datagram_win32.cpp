#include <winsock2.h>
#include <ws2tcpip.h>
// After those, which it needs.
#include <mswsock.h>

#include <bit>
#include <cstring>

#include "net/transport/datagram_peer.h"

namespace tidepool::net {
namespace {

using V4Bytes = std::array<unsigned char, 4>;

// A datagram with its peer's address and one control message, which holds the local address.
struct Message {
  Message(const char* bytes, std::size_t size)
      : part{static_cast<ULONG>(size), const_cast<char*>(bytes)} {}

  template <typename Info>
  void set_control(int level, int type, const Info& info) {
    header.Control.len = WSA_CMSG_SPACE(sizeof info);
    control_space.head = {WSA_CMSG_LEN(sizeof info), level, type};
    std::memcpy(control_space.data, &info, sizeof info);
  }

  template <typename Info>
  Info control() const {
    Info info{};
    std::memcpy(&info, control_space.data, sizeof info);
    return info;
  }

  asio::ip::udp::endpoint peer;
  WSABUF part;
  struct {
    WSACMSGHDR head;
    char data[64];
  } control_space{};
  WSAMSG header{peer.data(),
                static_cast<INT>(peer.capacity()),
                &part,
                1,
                {sizeof control_space, reinterpret_cast<char*>(&control_space)}};
};

std::error_code last_error() { return {WSAGetLastError(), asio::error::get_system_category()}; }

// Null if the system lacks it.
LPFN_WSARECVMSG receive_function(NativeSocket socket) {
  static const LPFN_WSARECVMSG function = [socket] {
    GUID name = WSAID_WSARECVMSG;
    LPFN_WSARECVMSG found = nullptr;
    DWORD size = 0;
    WSAIoctl(socket, SIO_GET_EXTENSION_FUNCTION_POINTER, &name, sizeof name,
             static_cast<void*>(&found), sizeof found, &size, nullptr, nullptr);
    return found;
  }();
  return function;
}

}  // namespace

std::error_code prepare_for_datagrams(NativeSocket socket, bool is_v4) {
  if (const std::error_code error = claim_port_exclusively(socket)) return error;
  const DWORD on = 1;
  static_assert(IP_PKTINFO == IPV6_PKTINFO);
  if (setsockopt(socket, is_v4 ? IPPROTO_IP : IPPROTO_IPV6, IP_PKTINFO,
                 reinterpret_cast<const char*>(&on), sizeof on) != 0 ||
      !receive_function(socket)) {
    return last_error();
  }
  // Otherwise an ICMP "port unreachable" for one reply fails the next receive.
  BOOL report = FALSE;
  DWORD size = 0;
  WSAIoctl(socket, SIO_UDP_CONNRESET, &report, sizeof report, nullptr, 0, &size, nullptr, nullptr);
  return {};
}

std::string_view receive_datagram(NativeSocket socket, std::span<char> space, DatagramEnds& ends,
                                  std::error_code& error) {
  Message message(space.data(), space.size());
  DWORD size = 0;
  const int failed = receive_function(socket)(socket, &message.header, &size, nullptr, nullptr);
  error = failed ? last_error() : std::error_code();
  if (error) return {};
  ends = ends_with_peer(message.peer);
  ends.local =
      message.peer.address().is_v4()
          ? IpAddress::from_v4(std::bit_cast<V4Bytes>(message.control<IN_PKTINFO>().ipi_addr))
          : std::bit_cast<IpAddress>(message.control<IN6_PKTINFO>().ipi6_addr);
  ends.is_to_many = (message.header.dwFlags & (MSG_BCAST | MSG_MCAST)) != 0;
  return {space.data(), size};
}

void send_datagram(NativeSocket socket, std::string_view bytes, const DatagramEnds& ends) {
  Message message(bytes.data(), bytes.size());
  message.peer = peer_of(ends);
  message.header.namelen = static_cast<INT>(message.peer.size());
  if (ends.local.is_v4()) {
    const auto source = std::bit_cast<IN_ADDR>(to_asio(ends.local).to_v4().to_bytes());
    message.set_control(IPPROTO_IP, IP_PKTINFO, IN_PKTINFO{source, 0});
  } else {
    message.set_control(IPPROTO_IPV6, IPV6_PKTINFO,
                        IN6_PKTINFO{std::bit_cast<IN6_ADDR>(ends.local), ends.scope});
  }
  DWORD size = 0;
  WSASendMsg(socket, &message.header, 0, &size, nullptr, nullptr);
}

}  // namespace tidepool::net
