#pragma once

#include <string_view>

#include "net/http/request_reader.h"
#include "net/options.h"

// Telling the requests that a web page has made a browser send.
namespace tidepool::net {

// Whether a Host header is "localhost" or a loopback address, with or without a port.
bool names_loopback(std::string_view host);

// A page can point its own name at 127.0.0.1, but the browser still sends that name.
bool has_foreign_host(const HttpRequest& request, const ListenerOptions& listener);
inline constexpr const char* kForeignHost =
    "on loopback, Host must be localhost or a loopback address";

// Whether the browser says that it comes from a page of another origin.
bool is_cross_site(const HttpRequest& request);

}  // namespace tidepool::net
