#include "net/listen/listeners.h"

#include <algorithm>
#include <asio/error.hpp>
#include <random>
#include <tuple>

#include "core/log.h"
#include "net/listen/bind_error.h"
#include "net/transport/socket_error.h"
#include "net/transport/socket_os.h"

namespace tidepool::net {
namespace {

constexpr std::chrono::milliseconds kReopenPeriod{250};

bool is_udp(const ListenerOptions& options) { return options.protocol == Protocol::udp_echo; }

bool lacks_address(const std::error_code& error) {
  return is_missing_address(error) || error == asio::error::address_family_not_supported;
}

// Whether an old socket on the same port number keeps a listener from this address.
bool overlaps(const Port& old, const ListenerOptions& wanted, const Endpoint& endpoint) {
  const IpAddress &held = old.bound.address, &asked = endpoint.address;
  const IpAddress any = asked.is_v4() ? IpAddress::from_v4({}) : IpAddress{};
  return old.is_open() && is_udp(*old.options) == is_udp(wanted) && held.is_v4() == asked.is_v4() &&
         (held == asked || held == any || asked == any);
}

std::string bind_failure(const Listening& place, const std::error_code& error) {
  const std::string_view advice =
      lacks_address(error) ? "this machine does not have that address" : bind_advice(error);
  return fmt::format("cannot listen on {}{}: {}{}{}", place.where(),
                     place.protocol == Protocol::udp_echo ? " (UDP)" : "", describe(error),
                     advice.empty() ? "" : "; ", advice);
}

BindError bind_error(Protocol protocol, const Endpoint& endpoint, const std::error_code& error) {
  const Listening place{protocol, endpoint.address, endpoint.port};
  if (lacks_address(error)) return {bind_failure(place, error), BindError::Cause::missing_address};
  if (protocol == Protocol::udp_echo || !is_kept_for_old_connections(endpoint.port)) {
    return {bind_failure(place, error), BindError::Cause::lasting};
  }
  return {fmt::format("cannot listen on {} yet: Windows keeps the port until its earlier "
                      "connections have closed",
                      place.where()),
          BindError::Cause::old_connections};
}

}  // namespace

// One port on one address of a wanted listener.
struct Listeners::Slot {
  std::shared_ptr<const ListenerOptions> options;
  Endpoint endpoint;
  bool is_second_family;  // It may be missing, and shares the port that the slot before was given.
  std::shared_ptr<Port> port;
  std::error_code skipped_for;
};

std::vector<Listening> Listeners::configure(const std::vector<ListenerOptions>& wanted) {
  thread_.check();
  Ports unused = ports_;
  Slots slots = plan(wanted, unused);
  try {
    // No old socket is closed until all that can open beside the old ones has opened.
    bind(slots, unused, /*may_close=*/false);
    bind(slots, unused, /*may_close=*/true);
    report_skipped(slots);
  } catch (const BindError& error) {
    slots.clear();
    const std::string closed = reopen_closed_ports();
    if (closed.empty()) throw;
    throw BindError(
        fmt::format("{}; {} had to be closed for that, and opens again as soon as it can",
                    error.what(), closed),
        error.cause);
  }
  for (const auto& [number, old] : unused) old->close();
  return adopt(slots);
}

// Returns those that are still closed, which are tried again until they open or are unwanted.
std::string Listeners::reopen_closed_ports() {
  std::string closed;
  for (const auto& [number, port] : ports_) {
    if (port->is_open()) continue;
    if (port->open(port->bound)) {
      closed += (closed.empty() ? "" : ", ") + port->bound.text();
    } else {
      log::info("listening on {} again", port->bound.text());
      port->start();
    }
  }
  if (closed.empty()) return closed;
  reopening_.expires_after(kReopenPeriod);
  reopening_.async_wait([this](std::error_code cancelled) {
    if (!cancelled && takes_work_) reopen_closed_ports();
  });
  return closed;
}

// Moves the sockets that still fit from `unused` to their slots.
Listeners::Slots Listeners::plan(const std::vector<ListenerOptions>& wanted, Ports& unused) {
  const auto take_fitting = [&](const Slot& slot) -> std::shared_ptr<Port> {
    const bool is_any = slot.endpoint.port == 0;
    const auto [first, last] =
        is_any ? std::pair(unused.begin(), unused.end()) : unused.equal_range(slot.endpoint.port);
    auto oldest = last;
    for (auto one = first; one != last; ++one) {
      const Port& old = *one->second;
      const bool fits = old.is_open() && old.configured == slot.endpoint &&
                        (is_any ? old.options->protocol == slot.options->protocol
                                : is_udp(*old.options) == is_udp(*slot.options));
      if (fits && (oldest == last || old.id < oldest->second->id)) oldest = one;
    }
    return oldest == last ? nullptr : unused.extract(oldest).mapped();
  };

  Slots slots;
  for (const ListenerOptions& listener : wanted) {
    const auto options = std::make_shared<const ListenerOptions>(listener);
    const std::vector<IpAddress> addresses = listener.addresses();
    for (const std::uint16_t number : listener.ports) {
      for (const IpAddress& address : addresses) {
        Slot& slot = slots.emplace_back(Slot{options, {address, number}, address != addresses[0]});
        slot.port = take_fitting(slot);
      }
    }
  }
  return slots;
}

void Listeners::bind(Slots& slots, const Ports& unused, bool may_close) {
  for (auto slot = slots.begin(); slot != slots.end(); ++slot) {
    if (slot->port || slot->skipped_for) continue;
    Endpoint endpoint = slot->endpoint;
    if (slot->is_second_family) {
      if (!std::prev(slot)->port) continue;
      endpoint.port = std::prev(slot)->port->bound.port;
    }
    const std::shared_ptr<Port> port = make_port(slot->options->protocol);
    port->configured = slot->endpoint;
    std::error_code error = port->open(endpoint);
    std::vector<Port*> in_the_way;
    if (error && !lacks_address(error) && !is_out_of_resources(error)) {
      for (auto [old, end] = unused.equal_range(slot->endpoint.port); old != end; ++old) {
        if (overlaps(*old->second, *slot->options, endpoint))
          in_the_way.push_back(old->second.get());
      }
    }
    if (!in_the_way.empty()) {
      if (!may_close) continue;
      for (Port* old : in_the_way) old->close();
      error = port->open(endpoint);
    }
    if (error && slot->endpoint.port != endpoint.port) error = port->open(slot->endpoint);

    const bool missing = lacks_address(error);
    if (!error) {
      slot->port = port;
    } else if (slot->options->skips_busy_ports && !missing && !is_out_of_resources(error)) {
      slot->skipped_for = error;
    } else if (!missing || !slot->is_second_family) {
      throw bind_error(slot->options->protocol, endpoint, error);
    }
  }
}

std::shared_ptr<Port> Listeners::make_port(Protocol protocol) {
  if (protocol != Protocol::udp_echo) return make_tcp_(io_, choose_);
  if (!udp_) udp_ = std::make_shared<UdpShared>(std::random_device()());
  return make_udp_port(choose_(protocol), udp_);
}

// A line for each cause. Throws if nothing is left.
void Listeners::report_skipped(const Slots& slots) {
  std::map<std::tuple<Protocol, IpAddress, std::error_code>, PortSet> skipped;
  for (const Slot& slot : slots) {
    if (!slot.skipped_for) continue;
    skipped[{slot.options->protocol, slot.endpoint.address, slot.skipped_for}].add(
        slot.endpoint.port);
  }
  const bool has_any = std::ranges::any_of(slots, [](const Slot& slot) { return !!slot.port; });
  for (const auto& [group, ports] : skipped) {
    const auto& [protocol, address, error] = group;
    const std::string failure = bind_failure({protocol, address, ports}, error);
    if (!has_any) throw BindError(failure, BindError::Cause::lasting);
    log::warn("skipped: {}", failure);
  }
}

std::vector<Listening> Listeners::adopt(const Slots& slots) {
  ports_.clear();
  PortSet udp_ports;
  std::vector<Listening> listening;
  std::map<std::pair<const ListenerOptions*, IpAddress>, std::size_t> lines;
  for (const auto& [options, endpoint, is_second_family, port, skipped_for] : slots) {
    if (!port) continue;
    if (!port->options || port->options->protocol != options->protocol) port->id = ++last_id_;
    port->options = options;
    port->start();
    ports_.emplace(port->bound.port, port);
    if (is_udp(*options)) udp_ports.add(port->bound.port);

    const auto [line, is_new] = lines.try_emplace({options.get(), endpoint.address}, lines.size());
    if (is_new) listening.push_back({options->protocol, endpoint.address, {}, !!options->tls});
    listening[line->second].ports.add(port->bound.port);
  }
  if (udp_) udp_->guard.set_own_ports(std::move(udp_ports));
  return listening;
}

ListenerTable Listeners::table() const {
  ListenerTable table;
  for (const auto& [number, port] : ports_) table.emplace(port->id, port->options);
  return table;
}

void Listeners::stop_taking_work() {
  thread_.check();
  takes_work_ = false;
  for (const auto& [number, port] : ports_) {
    if (!is_for_monitoring(port->options->protocol)) port->close();
  }
}

}  // namespace tidepool::net
