#include "service/client/http_get.h"

#include <cstddef>
#include <stdexcept>
#include <utility>

#include "core/format.h"
#include "service/client/stream.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kMaxResponseBytes = 4 << 20;

class Fetch final : public Stream {
 public:
  Fetch(asio::io_context& io, std::string request) : Stream(io), request_(std::move(request)) {}

  std::string response;
  bool is_whole = false;

 private:
  void connected() override {
    queue(request_);
    flush();
  }
  void received(std::string_view bytes) override {
    response += bytes;
    if (response.size() > kMaxResponseBytes) abort();
  }
  void ended() override {
    is_whole = true;
    close();
  }
  void failed(const std::string& /*why*/) override {}

  const std::string request_;
};

}  // namespace

std::string http_get(const ServerAddress& server, std::string_view path, core::Duration timeout) {
  asio::io_context io(1);
  Fetch fetch(io, fmt::format("GET {} HTTP/1.0\r\nHost: {}\r\n\r\n", path, server.text()));
  fetch.connect(resolve(io, server));
  io.run_for(timeout);

  const std::string& response = fetch.response;
  const std::size_t head_size = response.find("\r\n\r\n");
  if (!fetch.is_whole || !response.starts_with("HTTP/1.1 200 ") || head_size == response.npos) {
    throw std::runtime_error(fmt::format("{} did not serve {}", server.text(), path));
  }
  return response.substr(head_size + 4);
}

}  // namespace tidepool::service
