#include "config/listeners.h"

#include <algorithm>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using net::Protocol;

constexpr int kFirstDefaultPort = 7007;  // Then one more for each protocol in turn.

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

bool clash(const net::ListenerOptions& a, const net::ListenerOptions& b) {
  if (a.port == 0 || a.port != b.port) return false;
  for (const auto& x : a.addresses()) {
    for (const auto& y : b.addresses()) {
      if (x.is_v4() == y.is_v4() && (x == y || is_wildcard(x) || is_wildcard(y))) return true;
    }
  }
  return false;
}

// These come with RUN, unless the program has its own verb of the same name.
constexpr auto kRunVerbs = words("START", "STATUS", "RESULT", "FOLLOW", "CANCEL", "RUNS");

bool offers_jobs(const net::ListenerOptions& listener, const Context& in) {
  const bool is_programs_own =
      listener.protocol == Protocol::work && std::ranges::count(in.verbs, "START") > 0;
  const auto starts_jobs = [&](const std::string& verb) {
    return verb == "RUN" || (verb == "START" && !is_programs_own);
  };
  return has_verbs(listener) &&
         (!listener.verbs || std::ranges::any_of(*listener.verbs, starts_jobs));
}

}  // namespace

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

void use_port_of_protocol(const Context& /*in*/, net::ListenerOptions& listener) {
  listener.port =
      static_cast<std::uint16_t>(kFirstDefaultPort + static_cast<int>(listener.protocol));
}

bool has_verbs(const net::ListenerOptions& listener) {
  return listener.protocol == Protocol::work || listener.protocol == Protocol::api;
}

bool takes_proxies(const net::ListenerOptions& listener) {
  return has_verbs(listener) || listener.protocol == Protocol::echo;
}

void check_ports(const Value& list, const Context& /*in*/,
                 const std::vector<net::ListenerOptions>& listeners) {
  for (std::size_t later = 0; later < listeners.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (!clash(listeners[later], listeners[earlier])) continue;
      list.items()[later].fail(
          fmt::format("port {} is already in use by listeners[{}]; give each listener its own port",
                      listeners[later].port, earlier));
    }
  }
}

void check_jobs_are_guarded(const Value& config, const Context& in, const Settings& settings) {
  const auto list = config.find("listeners");  // The default listeners are all on loopback.
  if (!list || settings.jobs.empty() || settings.token || !settings.keys.empty()) return;
  for (std::size_t i = 0; i < settings.listeners.size(); ++i) {
    if (!offers_jobs(settings.listeners[i], in) || settings.listeners[i].is_loopback()) continue;
    list->items()[i].fail(
        "this listener is not loopback, so other machines could run jobs without a token; set "
        "auth.token, add a key from \"tidepool key new\", or give the listener a \"verbs\" list "
        "without RUN or START");
  }
}

}  // namespace tidepool::config
