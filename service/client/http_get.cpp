#include "service/client/http_get.h"

#include <asio/connect.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>
#include <cstddef>
#include <stdexcept>

#include "core/format.h"
#include "service/client/connection.h"

namespace tidepool::service {

std::string http_get(const ServerAddress& server, std::string_view path, core::Duration timeout) {
  constexpr std::size_t kMaxResponseBytes = 4 << 20;
  const std::string request =
      fmt::format("GET {} HTTP/1.0\r\nHost: {}\r\n\r\n", path, server.text());
  std::string response;
  bool whole = false;

  asio::io_context io(1);
  asio::ip::tcp::socket socket(io);
  asio::async_connect(socket, resolve(io, server), [&](asio::error_code error, const auto&) {
    if (!error) asio::write(socket, asio::buffer(request), error);
    if (error) return;
    asio::async_read(socket, asio::dynamic_buffer(response, kMaxResponseBytes),
                     [&](asio::error_code end, std::size_t) { whole = end == asio::error::eof; });
  });
  io.run_for(timeout);

  const std::size_t head_size = response.find("\r\n\r\n");
  if (!whole || !response.starts_with("HTTP/1.1 200 ") || head_size == std::string::npos) {
    throw std::runtime_error(fmt::format("{} did not serve {}", server.text(), path));
  }
  return response.substr(head_size + 4);
}

}  // namespace tidepool::service
