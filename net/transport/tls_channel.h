#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

struct ssl_st;
struct ssl_ctx_st;

namespace tidepool::net {

// One end of a TLS connection, with no socket: bytes from the peer go in, and bytes for the peer
// come out. It has no buffer while idle, and never waits. For one thread at a time.
class TlsChannel {
 public:
  // The most text in one record.
  static constexpr std::size_t kRecordBytes = 16 << 10;

  enum class Status { handshaking, open, input_ended, failed };

  // The context says whether it is a server or a client.
  explicit TlsChannel(ssl_ctx_st* context);
  TlsChannel(const TlsChannel&) = delete;
  TlsChannel& operator=(const TlsChannel&) = delete;
  ~TlsChannel();

  Status status() const { return status_; }
  const std::string& failure() const { return failure_; }

  // Consumes the input, but for any that follows the handshake. A client begins with none.
  void shake_hands(std::string_view& input);

  // Consumes all the input, and returns the text that this completes. `space` must be a record
  // longer than the input.
  std::string_view decrypt(std::string_view input, std::span<char> space);

  void encrypt(std::string_view text);
  void end_output();

  // What is to be sent. Any of the calls above may add to it.
  std::size_t output_bytes() const { return output_.size(); }
  std::string take_output() { return std::exchange(output_, {}); }

  bool is_amid_record() const;

 private:
  friend class TlsClient;
  struct Wire;

  void note_result(int result);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  Status status_ = Status::handshaking;
  std::string_view input_;  // During a call.
  std::string output_, failure_;
};

}  // namespace tidepool::net
