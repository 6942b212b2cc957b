#pragma once

#include <string>
#include <vector>

#include "config/type.h"
#include "net/options.h"

// What is particular to reading "listeners".
namespace tidepool::config {

std::string read_address(const Value& value, const Context& in);
std::string read_offered_verb(const Value& value, const Context& in);
Type<std::vector<net::Cidr>> address_blocks();
Type<net::PortSet> ports();

void use_port_of_protocol(const Context& in, net::ListenerOptions& listener);
bool has_verbs(const net::ListenerOptions& listener);
bool takes_proxies(const net::ListenerOptions& listener);
bool takes_tls(const net::ListenerOptions& listener);

// No two listeners may need the same port.
void check_ports(const Value& list, const Context& in,
                 const std::vector<net::ListenerOptions>& listeners);

// Without a token, no listener may offer jobs beyond this machine.
void check_jobs_are_guarded(const Value& config, const Context& in, const Settings& settings);

}  // namespace tidepool::config
