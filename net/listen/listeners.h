#pragma once

#include <asio/steady_timer.hpp>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "core/thread_owner.h"
#include "net/listen/port.h"

namespace tidepool::net {

// The listening sockets of one server. Belongs to the first I/O thread.
class Listeners {
 public:
  using MakePort = std::function<std::shared_ptr<Port>(asio::io_context&, ChooseAdmission)>;

  // For UDP, `choose` must give this thread's admission.
  Listeners(asio::io_context& io, ChooseAdmission choose, MakePort make_tcp = make_tcp_port)
      : io_(io), choose_(std::move(choose)), make_tcp_(std::move(make_tcp)) {}

  // Listens on exactly these, keeping the sockets that still fit. Throws BindError, and then the
  // old ones stand, or are opened again as soon as the system allows.
  std::vector<Listening> configure(const std::vector<ListenerOptions>& wanted);

  ListenerTable table() const;

  // Closes all but those for monitoring.
  void stop_taking_work();

 private:
  struct Slot;
  using Slots = std::vector<Slot>;
  using Ports = std::multimap<std::uint16_t, std::shared_ptr<Port>>;  // By number, as bound.

  static Slots plan(const std::vector<ListenerOptions>& wanted, Ports& unused);
  static void report_skipped(const Slots& slots);
  void bind(Slots& slots, const Ports& unused, bool may_close);
  std::string reopen_closed_ports();
  std::shared_ptr<Port> make_port(Protocol protocol);
  std::vector<Listening> adopt(const Slots& slots);

  asio::io_context& io_;
  const ChooseAdmission choose_;
  const MakePort make_tcp_;
  core::ThreadOwner thread_;
  asio::steady_timer reopening_{io_};
  bool takes_work_ = true;
  Ports ports_;
  std::shared_ptr<UdpShared> udp_;  // From the first UDP port.
  std::uint32_t last_id_ = 0;
};

}  // namespace tidepool::net
