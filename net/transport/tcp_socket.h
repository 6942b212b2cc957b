#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>

namespace tidepool::net {

// Naming the executor spares each operation the cost of a type-erased one.
using TcpSocket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

}  // namespace tidepool::net
