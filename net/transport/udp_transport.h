#pragma once

#include <array>
#include <functional>
#include <span>

#include "net/transport/datagram.h"
#include "net/transport/transport.h"

namespace tidepool::net {

// All the clients of one UDP socket as one stream, for a session that echoes. Each read is one
// datagram behind a label, and each label that is written sends the datagram behind it back.
class UdpTransport final : public Transport {
 public:
  // Where a datagram is received, leaving room for its label.
  class Buffer {
   public:
    std::span<char> space() { return std::span(bytes_).subspan(sizeof(Label)); }

   private:
    friend UdpTransport;

    struct Label {
      DatagramEnds ends;
      std::size_t size;
    };

    std::array<char, sizeof(Label) + (64 << 10)> bytes_;
  };

  using Send = std::function<void(std::string_view, const DatagramEnds&)>;

  // `changed` is called when is_reading() or is_spent() may have changed.
  UdpTransport(Send send, std::function<void()> changed)
      : send_(std::move(send)), changed_(std::move(changed)) {}

  bool is_reading() const { return receiver_ && reading_; }
  bool is_closed() const { return !receiver_; }
  bool is_spent() const { return !receiver_ || output_ended_; }  // It would echo no more.

  // Each ends the read.
  void deliver(Buffer& buffer, std::size_t size, const DatagramEnds& ends);
  void end_input();

 private:
  void open(Receiver& receiver) override { receiver_ = &receiver; }
  void read() override;
  std::size_t write(std::string bytes) override;
  std::size_t unsent_bytes() const override { return 0; }
  void end_output() override;
  bool is_delivering() override { return false; }
  bool is_reset() override { return false; }
  void set_keepalive(std::chrono::milliseconds /*idle*/) override {}
  void close() override;

  const Send send_;
  const std::function<void()> changed_;
  Receiver* receiver_ = nullptr;
  bool reading_ = false;
  bool output_ended_ = false;
};

}  // namespace tidepool::net
