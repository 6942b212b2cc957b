#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <system_error>

// Socket settings that differ between the systems, or that Asio does not offer.
namespace tidepool::net {

using NativeSocket = std::uintptr_t;

// Before bind: no other program may share the port, and a restart need not wait for old
// connections.
std::error_code claim_port_exclusively(NativeSocket socket);

// The argument to listen() that gives the longest backlog.
int longest_backlog();

// Whether bind() failed because this machine lacks the address.
bool is_missing_address(const std::error_code& error);

// Whether nothing listens on a port that bind() was refused, and only the connections of an earlier
// listener are left. Windows keeps an exclusive port for them; Linux does not.
bool is_kept_for_old_connections(std::uint16_t port);

// Before a connect to this machine. Windows otherwise answers a refusal by trying for two seconds.
void accept_refusal_at_once(NativeSocket socket);

// Whether accept() failed for want of descriptors or memory.
bool is_out_of_resources(const std::error_code& error);

// What to try when a port is taken or forbidden.
std::string_view bind_advice(const std::error_code& error);

// Zero turns it off.
void set_keepalive(NativeSocket socket, std::chrono::milliseconds idle);

// Whether the peer has reset a non-blocking connection. Reads and sends no data.
bool is_broken(NativeSocket socket);

// How much output the peer has yet to acknowledge. Zero if the system cannot say.
std::size_t unacknowledged_bytes(NativeSocket socket);

// After sending has been shut down: whether the peer has yet to acknowledge some output. False if
// the system cannot say.
bool has_unacknowledged_output(NativeSocket socket);

// Returns how many sockets the process may then have.
std::size_t raise_descriptor_limit();

}  // namespace tidepool::net
