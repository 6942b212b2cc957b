// Uses its own copies of two libraries that tidepool has inside it.
#include <fmt/format.h>
#include <tidepool/service.h>

#include <asio/ip/address_v4.hpp>

int main(int argc, char** argv) {
  tidepool::Service service;
  service.add("HALF", "", [](const tidepool::Request&) {
    const std::string home = asio::ip::address_v4::loopback().to_string();
    return tidepool::Reply::ok(fmt::format("{:.2f} at {}", 0.5, home));
  });
  return service.main(argc, argv);
}
