#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tidepool::net {

// Ports in rising order, each once.
class PortSet {
 public:
  PortSet() = default;
  PortSet(std::uint16_t port) : ports_{port} {}

  // "7100-7129,8443", of ports from 1 up. Throws std::invalid_argument, which says what is wrong.
  static PortSet parse(std::string_view text);
  std::string text() const;

  void add(std::uint16_t port);
  bool contains(std::uint16_t port) const;

  bool empty() const { return ports_.empty(); }
  std::size_t size() const { return ports_.size(); }
  std::uint16_t front() const { return ports_.front(); }
  auto begin() const { return ports_.begin(); }
  auto end() const { return ports_.end(); }

  bool operator==(const PortSet&) const = default;

 private:
  std::vector<std::uint16_t> ports_;
};

}  // namespace tidepool::net
