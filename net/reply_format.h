#pragma once

#include <string>
#include <string_view>

#include "tidepool/handler.h"

// Replies as they go on the wire. Each function appends one whole reply.
namespace tidepool::net {

void append_ok(std::string& wire, std::string_view text, bool crlf);

// Control characters in the message are escaped, so that it stays one line.
void append_error(std::string& wire, std::string_view code, std::string_view message, bool crlf);

void append_reply(std::string& wire, const Reply& reply, bool crlf);

}  // namespace tidepool::net
