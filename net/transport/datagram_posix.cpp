#include <netinet/in.h>
#include <sys/socket.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "net/transport/datagram_peer.h"

namespace tidepool::net {
namespace {

using V4Bytes = std::array<unsigned char, 4>;

// A datagram with its peer's address and one control message, which holds the local address.
struct Message {
  Message(const char* bytes, std::size_t size) : part{const_cast<char*>(bytes), size} {}

  template <typename Info>
  void set_control(int level, int type, const Info& info) {
    header.msg_controllen = CMSG_SPACE(sizeof info);
    cmsghdr* first = CMSG_FIRSTHDR(&header);
    first->cmsg_len = CMSG_LEN(sizeof info);
    first->cmsg_level = level;
    first->cmsg_type = type;
    std::memcpy(CMSG_DATA(first), &info, sizeof info);
  }

  template <typename Info>
  Info control() {
    Info info{};
    if (cmsghdr* first = CMSG_FIRSTHDR(&header)) std::memcpy(&info, CMSG_DATA(first), sizeof info);
    return info;
  }

  asio::ip::udp::endpoint peer;
  iovec part;
  alignas(cmsghdr) char control_space[CMSG_SPACE(sizeof(in6_pktinfo))]{};
  msghdr header{peer.data(),   static_cast<socklen_t>(peer.capacity()),
                &part,         1,
                control_space, sizeof control_space};
};

}  // namespace

// Without SO_REUSEADDR, a UDP port is exclusive already.
std::error_code prepare_for_datagrams(NativeSocket socket, bool is_v4) {
  const int on = 1;
  if (setsockopt(static_cast<int>(socket), is_v4 ? IPPROTO_IP : IPPROTO_IPV6,
                 is_v4 ? IP_PKTINFO : IPV6_RECVPKTINFO, &on, sizeof on) == 0) {
    return {};
  }
  return {errno, asio::error::get_system_category()};
}

std::string_view receive_datagram(NativeSocket socket, std::span<char> space, DatagramEnds& ends,
                                  std::error_code& error) {
  Message message(space.data(), space.size());
  const ssize_t size = recvmsg(static_cast<int>(socket), &message.header, 0);
  error = {size < 0 ? errno : 0, asio::error::get_system_category()};
  if (error) return {};
  ends = ends_with_peer(message.peer);
  if (message.peer.address().is_v4()) {
    const auto info = message.control<in_pktinfo>();
    ends.local = IpAddress::from_v4(std::bit_cast<V4Bytes>(info.ipi_addr));
    ends.is_to_many = info.ipi_addr.s_addr != info.ipi_spec_dst.s_addr;
  } else {
    ends.local = std::bit_cast<IpAddress>(message.control<in6_pktinfo>().ipi6_addr);
    ends.is_to_many = to_asio(ends.local).is_multicast();
  }
  return {space.data(), static_cast<std::size_t>(size)};
}

void send_datagram(NativeSocket socket, std::string_view bytes, const DatagramEnds& ends) {
  Message message(bytes.data(), bytes.size());
  message.peer = peer_of(ends);
  message.header.msg_namelen = static_cast<socklen_t>(message.peer.size());
  if (ends.local.is_v4()) {
    const auto source = std::bit_cast<in_addr>(to_asio(ends.local).to_v4().to_bytes());
    message.set_control(IPPROTO_IP, IP_PKTINFO, in_pktinfo{.ipi_spec_dst = source});
  } else {
    message.set_control(IPPROTO_IPV6, IPV6_PKTINFO,
                        in6_pktinfo{std::bit_cast<in6_addr>(ends.local), ends.scope});
  }
  sendmsg(static_cast<int>(socket), &message.header, MSG_NOSIGNAL);
}

}  // namespace tidepool::net
