#pragma once

#include <string>
#include <string_view>

#include "net/session/reply_encoding.h"
#include "tidepool/handler.h"

// The work protocol's replies as they go on the wire. Each function appends one whole reply.
namespace tidepool::net {

// Control characters in the message are escaped, so that it stays one line.
void append_error(std::string& wire, std::string_view code, std::string_view message, bool crlf);

void append_reply(std::string& wire, const Reply& reply, bool crlf);

// The same, for requests that go to a pool.
const ReplyEncoding& line_encoding(bool crlf);

}  // namespace tidepool::net
