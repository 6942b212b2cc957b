#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "net/transport/transport.h"

namespace tidepool::net {

// A transport whose far end is the test.
class FakeTransport final : public Transport {
 public:
  bool is_reading() const { return receiver_ && reading_; }
  bool is_blocked() const { return receiver_ && !unsent_.empty(); }
  bool is_closed() const { return !receiver_; }

  // Ends the pending read with some of the input, or with its end if that is empty. The server is
  // given a copy that then goes, so that a sanitizer sees any later use.
  std::size_t give(std::string_view input) {
    EXPECT_TRUE(std::exchange(reading_, false));
    const std::string bytes(input.substr(0, receiver_->wants_large_reads() ? 64 << 10 : 2 << 10));
    receiver_->received(bytes);
    return bytes.size();
  }

  // The client has made room for so many more bytes.
  void widen(std::size_t bytes) {
    window += bytes;
    if (!is_blocked()) return;
    const std::size_t size = send_what_fits();
    if (size > 0) receiver_->sent(size);
  }

  void reset() {
    was_reset_ = true;
    if (is_reading() || is_blocked()) receiver_->failed("reset");
  }

  std::string output;
  std::size_t window = 1 << 30;
  bool output_ended = false;
  bool delivering = false;
  std::size_t undelivered = 0;
  int probes = 0;

 private:
  void open(Receiver& receiver) override { receiver_ = &receiver; }
  void read() override { EXPECT_FALSE(std::exchange(reading_, true)); }

  std::size_t write(std::string bytes) override {
    EXPECT_TRUE(receiver_ && unsent_.empty() && !bytes.empty() && !output_ended);
    unsent_ = std::move(bytes);
    return send_what_fits();
  }

  std::size_t send_what_fits() {
    const std::size_t size = std::min(window, unsent_.size());
    output.append(unsent_, 0, size);
    unsent_.erase(0, size);
    window -= size;
    return size;
  }

  std::size_t unsent_bytes() const override { return unsent_.size(); }

  std::size_t undelivered_bytes() override { return undelivered; }

  void end_output() override {
    EXPECT_TRUE(unsent_.empty());
    output_ended = true;
  }

  bool is_delivering() override {
    ++probes;
    return delivering;
  }

  bool is_reset() override {
    ++probes;
    return was_reset_;
  }

  void set_keepalive(std::chrono::milliseconds /*idle*/) override {}
  void close() override { receiver_ = nullptr; }

  Receiver* receiver_ = nullptr;
  std::string unsent_;
  bool reading_ = false;
  bool was_reset_ = false;
};

}  // namespace tidepool::net
