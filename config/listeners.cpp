#include "config/listeners.h"

#include <algorithm>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using net::Protocol;

constexpr std::size_t kFirstDefaultPort = 7007;  // Then one more for each protocol in turn.

std::string read_address(const Value& value) {
  std::string word = core::to_lower(core::trim(value.text()));
  if (word == "localhost" || word == "*") return word;
  if (word.starts_with('[') && word.ends_with(']')) word = word.substr(1, word.size() - 2);
  if (const auto numeric = net::IpAddress::parse(word)) return numeric->text();
  value.fail(shown(value.text()) + " is not an address to listen on; use \"localhost\", \"*\" " +
             "or a numeric address such as \"192.168.1.5\", with the port in \"port\"");
}

std::vector<net::Cidr> read_blocks(const Value& list) {
  std::vector<net::Cidr> blocks;
  for (const Value& item : list.items()) {
    const auto block = net::Cidr::parse(core::trim(item.text()));
    if (!block) {
      item.fail(shown(item.text()) + " is not an address or a CIDR block; write it like " +
                R"("10.0.0.0/8", "192.168.1.5" or "fd00::/8")");
    }
    blocks.push_back(*block);
  }
  if (blocks.empty()) list.fail("an empty list would let nobody connect; add an address block");
  return blocks;
}

std::vector<std::string> read_verbs(const Value& list, const Verbs& verbs) {
  std::vector<std::string_view> known(verbs.begin(), verbs.end());
  known.insert(known.end(), net::kProtocolVerbs.begin(), net::kProtocolVerbs.end());
  std::vector<std::string> offered;
  for (const Value& item : list.items()) offered.emplace_back(known[item.one_of(known, "a verb")]);
  return offered;
}

net::ListenerOptions read_listener(const Value& object, const Verbs& verbs) {
  const Section section(object, keys::kListener);
  net::ListenerOptions listener;
  section.read("protocol", listener.protocol, net::kProtocolNames, "a protocol");
  std::size_t port = kFirstDefaultPort + static_cast<std::size_t>(listener.protocol);
  section.read("port", port, 0, 65'535);
  listener.port = static_cast<std::uint16_t>(port);

  if (const auto address = section.find("address")) listener.address = read_address(*address);
  if (const auto allow = section.find("allow")) listener.allow = read_blocks(*allow);
  if (const auto offered = section.find("verbs")) {
    if (listener.protocol != Protocol::work) {
      offered->fail("only a work listener has verbs; remove this key");
    }
    listener.verbs = read_verbs(*offered, verbs);
  }
  if (const auto proxy = section.find("proxy_protocol")) {
    if (listener.protocol != Protocol::work && listener.protocol != Protocol::echo) {
      proxy->fail("only echo and work listeners take the PROXY protocol; remove this key");
    }
    const auto from = Section(*proxy, keys::kProxy).find("from");
    if (!from) proxy->fail(R"(name the proxies that may connect, as in "from": ["10.0.0.5"])");
    listener.proxy_from = read_blocks(*from);
  }
  return listener;
}

bool is_wildcard(const net::IpAddress& address) {
  return address == net::IpAddress{} || address == net::IpAddress::from_v4({});
}

bool clash(const net::ListenerOptions& a, const net::ListenerOptions& b) {
  if (a.port == 0 || a.port != b.port) return false;
  for (const auto& x : a.addresses()) {
    for (const auto& y : b.addresses()) {
      if (x.is_v4() == y.is_v4() && (x == y || is_wildcard(x) || is_wildcard(y))) return true;
    }
  }
  return false;
}

bool offers_jobs(const net::ListenerOptions& listener) {
  return listener.protocol == Protocol::work &&
         (!listener.verbs || std::ranges::count(*listener.verbs, "RUN") > 0);
}

}  // namespace

std::vector<net::ListenerOptions> read_listeners(const Value& list, const Verbs& verbs,
                                                 bool unguarded_jobs) {
  std::vector<net::ListenerOptions> listeners;
  for (const Value& item : list.items()) {
    net::ListenerOptions listener = read_listener(item, verbs);
    for (std::size_t i = 0; i < listeners.size(); ++i) {
      if (clash(listener, listeners[i])) {
        item.fail(fmt::format(
            "port {} is already in use by listeners[{}]; give each listener its own port",
            listener.port, i));
      }
    }
    if (unguarded_jobs && offers_jobs(listener) && !listener.is_loopback()) {
      item.fail(
          "this listener is not loopback, so other machines could run jobs without a token; set "
          "auth.token, or give the listener a \"verbs\" list without RUN");
    }
    listeners.push_back(std::move(listener));
  }
  if (listeners.empty()) list.fail("the list is empty; add a listener, or remove the key");
  return listeners;
}

}  // namespace tidepool::config
