#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "net/transport/socket_os.h"

namespace tidepool::net {
namespace {

bool set_option(NativeSocket socket, int level, int name, int value) {
  return setsockopt(static_cast<int>(socket), level, name, &value, sizeof value) == 0;
}

}  // namespace

std::error_code claim_port_exclusively(NativeSocket socket) {
  if (set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1)) return {};
  return {errno, std::system_category()};
}

int longest_backlog() { return 65535; }

bool is_missing_address(const std::error_code& error) { return error.value() == EADDRNOTAVAIL; }

bool is_kept_for_old_connections(std::uint16_t /*port*/) { return false; }

void accept_refusal_at_once(NativeSocket /*socket*/) {}

bool is_out_of_resources(const std::error_code& error) {
  const int code = error.value();
  return code == EMFILE || code == ENFILE || code == ENOBUFS || code == ENOMEM;
}

std::string_view bind_advice(const std::error_code& error) {
  if (error.value() == EADDRINUSE) {
    return "the port is in use; stop the program that has it (ss -ltunp) or choose another";
  }
  if (error.value() == EACCES) return "a port below 1024 needs CAP_NET_BIND_SERVICE";
  return {};
}

void set_keepalive(NativeSocket socket, std::chrono::milliseconds idle) {
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, idle.count() > 0);
  if (idle.count() == 0) return;
  const auto seconds = static_cast<int>(std::clamp<std::int64_t>(idle.count() / 1000, 1, 32767));
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, std::min(seconds, 10));
}

bool is_broken(NativeSocket socket) {
  return send(static_cast<int>(socket), "", 0, MSG_NOSIGNAL) < 0 && errno != EAGAIN;
}

std::size_t unacknowledged_bytes(NativeSocket socket) {
  int bytes = 0;
  return ioctl(static_cast<int>(socket), SIOCOUTQ, &bytes) == 0 ? static_cast<std::size_t>(bytes)
                                                                : 0;
}

// The end of output counts as one byte.
bool has_unacknowledged_output(NativeSocket socket) { return unacknowledged_bytes(socket) > 1; }

std::size_t raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace tidepool::net
