#include "net/transport/udp_transport.h"

#include <cstring>
#include <utility>

namespace tidepool::net {

void UdpTransport::deliver(Buffer& buffer, std::size_t size, const DatagramEnds& ends) {
  const Buffer::Label label{ends, size};
  std::memcpy(buffer.bytes_.data(), &label, sizeof label);
  reading_ = false;
  receiver_->received({buffer.bytes_.data(), sizeof label + size});
}

void UdpTransport::end_input() {
  reading_ = false;
  receiver_->received({});
}

void UdpTransport::read() {
  reading_ = true;
  changed_();
}

// Each read was one request, and a write holds whole replies.
std::size_t UdpTransport::write(std::string bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    Buffer::Label label{};
    std::memcpy(&label, rest.data(), sizeof label);
    send_(rest.substr(sizeof label, label.size), label.ends);
    rest.remove_prefix(sizeof label + label.size);
  }
  return bytes.size();
}

void UdpTransport::end_output() {
  output_ended_ = true;
  changed_();
}

void UdpTransport::close() {
  if (std::exchange(receiver_, nullptr)) changed_();
}

}  // namespace tidepool::net
