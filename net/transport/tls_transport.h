#pragma once

#include <array>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <memory>
#include <string_view>

#include "core/os/thread.h"
#include "net/transport/certificate.h"
#include "net/transport/tcp_transport.h"
#include "net/transport/tls_channel.h"

namespace tidepool::net {

// Puts TLS on the transports of one I/O thread. A handshake takes as long as hundreds of requests,
// so its arithmetic is done on a second thread, which this owns.
class TlsTransports {
 public:
  // Throws std::system_error if the system will not create a thread.
  explicit TlsTransports(asio::io_context& io);
  ~TlsTransports();

  // `first_bytes` have been read from the inner transport already. The certificate need not last.
  std::shared_ptr<Transport> wrap(std::shared_ptr<Transport> inner, const Certificate& certificate,
                                  const Endpoint& client, std::string_view first_bytes);

 private:
  class TlsTransport;

  asio::io_context& io_;
  std::array<char, sizeof(ReadBuffer) + TlsChannel::kRecordBytes> text_buffer_;
  asio::io_context handshakes_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_;
  os::Thread thread_;
};

}  // namespace tidepool::net
