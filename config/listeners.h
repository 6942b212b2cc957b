#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "config/type.h"
#include "net/options.h"

// What is particular to reading "listeners".
namespace tidepool::config {

Type<net::Protocol> protocol();
std::string read_address(const Value& value, const Context& in);
std::string read_offered_verb(const Value& value, const Context& in);
Type<std::vector<net::Cidr>> address_blocks();
Type<net::PortSet> ports();

void use_port_of_protocol(const Context& in, net::ListenerOptions& listener);
bool has_verbs(const net::ListenerOptions& listener);
bool takes_proxies(const net::ListenerOptions& listener);
bool takes_tls(const net::ListenerOptions& listener);

void check_log_requests(const Value& value, const Context& in,
                        const net::ListenerOptions& listener);

// No two listeners may need the same port.
void check_ports(const Value& list, const Context& in,
                 const std::vector<net::ListenerOptions>& listeners);

// The first listener that offers jobs beyond this machine with no secret, and what to say of it.
std::optional<std::size_t> unguarded_listener(const Settings& settings, const Verbs& verbs);
inline constexpr const char* kUnguardedAdvice =
    "is not loopback, so other machines could run jobs without a token; set auth.token, add a key "
    "from \"tidepool key new\", or give the listener a \"verbs\" list without RUN or START";

// Without a token, no listener may offer jobs beyond this machine.
void check_jobs_are_guarded(const Value& config, const Context& in, const Settings& settings);

}  // namespace tidepool::config
