#pragma once

#include "net/session/reply_encoding.h"

namespace tidepool::net {

// The work protocol's replies as they go on the wire. Control characters in an error's message are
// escaped, so that it stays one line. The result lasts for ever.
const ReplyEncoding& line_encoding(bool crlf);

}  // namespace tidepool::net
