#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tidepool::net {

struct ParsedReply {
  bool ok = false;
  std::string content;  // The text after "OK", a DATA frame's bytes, or the text after "ERR".
  bool is_data = false;
};

// The client's side of the work protocol, for requests that end in LF. Removes one whole reply from
// the front of `input`, if there is one. Throws std::runtime_error on anything that is not a reply.
std::optional<ParsedReply> take_reply(std::string_view& input);

}  // namespace tidepool::net
