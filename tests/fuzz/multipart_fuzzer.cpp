// The first two bytes of an input set the split into pieces. Then come a Content-Type on one line,
// and a multipart body.

#include <algorithm>
#include <random>

#include "tests/fuzz/fuzz.h"
#include "tests/net/multipart_reading.h"

namespace tidepool::fuzz {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  std::string_view body = as_text(data, size).substr(2);
  const std::string_view type = body.substr(0, body.find('\n'));
  body.remove_prefix(std::min(type.size() + 1, body.size()));
  const std::string boundary = net::header_parameter(type, "boundary").value_or("");

  std::minstd_rand random(data[0]);
  const net::FormReading whole(boundary, body, [&] { return size; });
  const net::FormReading split(boundary, body, [&] { return 1 + random() % (1U + data[1]); });
  require(split.parts == whole.parts && split.fault == whole.fault &&
              split.is_complete == whole.is_complete,
          "parts do not depend on the split");
  require(!whole.is_complete || whole.fault.empty(), "a complete body has no fault");
  for (const net::FormPart& part : whole.parts) {
    require(body.find(part.content) != std::string_view::npos, "content is as it came");
    require(part.content.find("\r\n--" + boundary) == std::string::npos,
            "content holds no boundary");
  }
  return 0;
}

}  // namespace tidepool::fuzz
