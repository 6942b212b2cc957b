#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "service/client/probe/trial.h"

namespace tidepool::service::probe {

using Reports = std::map<std::uint16_t, Report>;  // By port.

// How many sockets a trial of this kind may hold.
std::size_t sockets_for_a_port(const Options& options);

// Asks one question of every port at one address, as many side by side as there are sockets for.
// It begins at once, and goes on while the I/O context runs.
class Survey {
 public:
  // `rate` limits the datagrams or new connections of each second, over all ports.
  Survey(asio::io_context& io, const Options& options, const asio::ip::address& address,
         std::size_t sockets, std::optional<double> rate = {});

  const asio::ip::address& address() const { return path_.address; }
  bool is_done() const { return next_ == path_.options.ports.end() && reports_.size() == begun_; }

  // Ports that it has not come to get no report.
  void stop();

  const Reports& reports() const { return reports_; }

 private:
  std::unique_ptr<Trial> make_trial(std::uint16_t port);
  void start_next();

  Path path_;
  const std::size_t most_at_once_;
  std::vector<std::uint16_t>::const_iterator next_;
  std::size_t begun_ = 0;
  std::map<std::uint16_t, std::unique_ptr<Trial>> running_;
  Reports reports_;
  HandlerGuard handlers_;
};

}  // namespace tidepool::service::probe
