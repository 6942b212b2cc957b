#include "config/listeners.h"

#include <algorithm>
#include <stdexcept>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using net::Protocol;

constexpr int kFirstDefaultPort = 7007;  // Then one more for each protocol in turn.
constexpr int kLastPort = 65'535;

void read_block(const Value& value, const Context& /*in*/, net::Cidr& setting) {
  const auto block = net::Cidr::parse(core::trim(value.text()));
  if (!block) {
    value.fail(shown(value.text()) + " is not an address or a CIDR block; write it like " +
               R"("10.0.0.0/8", "192.168.1.5" or "fd00::/8")");
  }
  setting = *block;
}

bool is_wildcard(const net::IpAddress& address) {
  return address == net::IpAddress{} || address == net::IpAddress::from_v4({});
}

bool share_an_address(const net::ListenerOptions& a, const net::ListenerOptions& b) {
  for (const auto& x : a.addresses()) {
    for (const auto& y : b.addresses()) {
      if (x.is_v4() == y.is_v4() && (x == y || is_wildcard(x) || is_wildcard(y))) return true;
    }
  }
  return false;
}

std::optional<std::uint16_t> clash(const net::ListenerOptions& a, const net::ListenerOptions& b) {
  if ((a.protocol == Protocol::udp_echo) != (b.protocol == Protocol::udp_echo)) return std::nullopt;
  const auto shared = std::ranges::find_if(
      a.ports, [&](std::uint16_t port) { return port != 0 && b.ports.contains(port); });
  if (shared == a.ports.end() || !share_an_address(a, b)) return std::nullopt;
  return *shared;
}

void read_ports(const Value& value, const Context& /*in*/, net::PortSet& ports) {
  const Node& node = value.node();
  if (node.kind == Node::Kind::list) value.fail(R"(write a list as text, like "7100-7129,8443")");
  if (node.kind != Node::Kind::string || node.text.find_first_of(",-", 1) == std::string::npos) {
    ports = static_cast<std::uint16_t>(value.number(0, kLastPort));
    return;
  }
  try {
    ports = net::PortSet::parse(value.text());
  } catch (const std::invalid_argument& error) {
    value.fail(error.what());
  }
  if (ports.size() > net::ListenerOptions::kMostPorts) {
    value.fail(fmt::format("a listener takes up to {} ports", net::ListenerOptions::kMostPorts));
  }
}

// These come with RUN, unless the program has its own verb of the same name.
constexpr auto kRunVerbs = words("START", "STATUS", "RESULT", "FOLLOW", "CANCEL", "RUNS");

bool offers_jobs(const net::ListenerOptions& listener, const Verbs& verbs) {
  const bool is_programs_own =
      listener.protocol == Protocol::work && std::ranges::count(verbs, "START") > 0;
  const auto starts_jobs = [&](const std::string& verb) {
    return verb == "RUN" || (verb == "START" && !is_programs_own);
  };
  return has_verbs(listener) &&
         (!listener.verbs || std::ranges::any_of(*listener.verbs, starts_jobs));
}

}  // namespace

Type<Protocol> protocol() {
  Type<Protocol> type = keyword<Protocol>(net::kProtocolNames, "a protocol");
  type.read = [read = type.read](const Value& value, const Context& in, Protocol& setting) {
    const std::string word = core::to_lower(core::trim(value.text()));
    if (word == "tcp" || word == "udp") {
      value.fail(shown(value.text()) +
                 R"( does not say what the port speaks; over TCP use "work" for requests such as )"
                 R"(PING, or "echo" to send back what it gets, and over UDP "udp-echo")");
    }
    if (word == "https" || word == "tls") {
      value.fail(R"(TLS is a key of its own; use "api", "http" or "work", and add )"
                 R"("tls": { "certificate": "site.pfx" })");
    }
    read(value, in, setting);
  };
  return type;
}

std::string read_address(const Value& value, const Context& /*in*/) {
  std::string word = core::to_lower(core::trim(value.text()));
  if (word == "localhost" || word == "*") return word;
  if (word.starts_with('[') && word.ends_with(']')) word = word.substr(1, word.size() - 2);
  if (const auto numeric = net::IpAddress::parse(word)) return numeric->text();
  value.fail(shown(value.text()) + " is not an address to listen on; use \"localhost\", \"*\" " +
             "or a numeric address such as \"192.168.1.5\", with the port in \"port\"");
}

std::string read_offered_verb(const Value& value, const Context& in) {
  std::vector<std::string_view> known(in.verbs.begin(), in.verbs.end());
  known.insert(known.end(), net::kProtocolVerbs.begin(), net::kProtocolVerbs.end());
  if (std::ranges::count(in.verbs, "RUN") > 0)
    known.insert(known.end(), kRunVerbs.begin(), kRunVerbs.end());
  return std::string(known[value.one_of(known, "a verb")]);
}

Type<std::vector<net::Cidr>> address_blocks() {
  const auto show = [](const net::Cidr& block) { return Node::string(block.text()); };
  return list_of<net::Cidr>({read_block, show, text().schema},
                            "an empty list would let nobody connect; add an address block");
}

Type<net::PortSet> ports() {
  const auto show = [](const net::PortSet& set) {
    return set.size() == 1 ? Node::number(set.front()) : Node::string(set.text());
  };
  return {read_ports, show,
          whole_number_schema(0, kLastPort)
              .set("type", Node::strings(words("integer", "string")))
              .set("pattern", Node::string("^[0-9][0-9, -]*$"))};
}

void use_port_of_protocol(const Context& /*in*/, net::ListenerOptions& listener) {
  const Protocol like =
      listener.protocol == Protocol::udp_echo ? Protocol::echo : listener.protocol;
  listener.ports = static_cast<std::uint16_t>(kFirstDefaultPort + static_cast<int>(like));
}

bool has_verbs(const net::ListenerOptions& listener) {
  return listener.protocol == Protocol::work || listener.protocol == Protocol::api;
}

bool takes_proxies(const net::ListenerOptions& listener) {
  return has_verbs(listener) || listener.protocol == Protocol::echo;
}

bool takes_tls(const net::ListenerOptions& listener) {
  return listener.protocol != Protocol::agent && listener.protocol != Protocol::udp_echo;
}

void check_log_requests(const Value& value, const Context& in,
                        const net::ListenerOptions& listener) {
  if (!listener.log_requests || has_verbs(listener) || listener.protocol == Protocol::http) return;
  in.found.warnings.push_back(
      value.where() + R"(.log_requests: only work, api and http listeners have requests to log; )"
                      R"(use "log_clients" here)");
}

void check_ports(const Value& list, const Context& /*in*/,
                 const std::vector<net::ListenerOptions>& listeners) {
  for (std::size_t later = 0; later < listeners.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const auto port = clash(listeners[later], listeners[earlier]);
      if (!port) continue;
      list.items()[later].fail(
          fmt::format("port {} is already in use by listeners[{}]; give each listener its own port",
                      *port, earlier));
    }
  }
}

std::optional<std::size_t> unguarded_listener(const Settings& settings, const Verbs& verbs) {
  if (settings.token || !settings.keys.empty()) return std::nullopt;
  for (std::size_t i = 0; i < settings.listeners.size(); ++i) {
    if (offers_jobs(settings.listeners[i], verbs) && !settings.listeners[i].is_loopback()) return i;
  }
  return std::nullopt;
}

void check_jobs_are_guarded(const Value& config, const Context& in, const Settings& settings) {
  const auto list = config.find("listeners");  // The default listeners are all on loopback.
  const auto listener = unguarded_listener(settings, in.verbs);
  if (!list || !listener || settings.jobs.empty()) return;
  list->items()[*listener].fail(std::string("this listener ") + kUnguardedAdvice);
}

}  // namespace tidepool::config
