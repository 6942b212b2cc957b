#include "net/http/site.h"

#include "core/text.h"

namespace tidepool::net {
namespace {

// Empty for an origin that has none, such as "null".
std::string_view host_in(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos) return {};
  url.remove_prefix(scheme_end + 3);
  return url.substr(0, url.find('/'));
}

}  // namespace

bool names_loopback(std::string_view host) {
  const std::size_t before_digits = host.find_last_not_of("0123456789");
  if (before_digits != std::string_view::npos && host[before_digits] == ':') {
    host = host.substr(0, before_digits);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto address = IpAddress::parse(host);
  return address ? address->is_loopback() : core::equal_ignoring_case(host, "localhost");
}

bool has_foreign_host(const HttpRequest& request, const ListenerOptions& listener) {
  const auto host = request.header("Host");
  return host && !names_loopback(*host) && listener.is_loopback();
}

// Browsers send Sec-Fetch-Site only over TLS or to loopback, and Origin only with some requests.
bool is_cross_site(const HttpRequest& request) {
  const auto site = request.header("Sec-Fetch-Site");
  if (site && site != "same-origin" && site != "none") return true;
  auto page = request.header("Origin");
  if (!page) page = request.header("Referer");
  if (!page) return false;
  const std::string_view host = host_in(*page);
  return host.empty() || !core::equal_ignoring_case(host, request.header("Host").value_or(""));
}

}  // namespace tidepool::net
