// The first byte of an input sets the size limit, the second seeds the split into reads, and the
// rest is what a client sends.

#include <random>

#include "tests/fuzz/fuzz.h"
#include "tests/net/framing.h"

namespace tidepool::fuzz {
namespace {

using Kind = net::Frame::Kind;

void check_frame(const net::KeptFrame& frame, std::string_view stream, std::size_t limit) {
  if (frame.kind != Kind::line && frame.kind != Kind::data) return;
  require(frame.text.size() <= limit, "a request is within the limit");
  require(stream.find(frame.text) != stream.npos, "a request is bytes that the client sent");
  if (frame.kind == Kind::data) return;
  require(!frame.text.empty(), "a blank line is no request");
  require(frame.text.find('\n') == std::string::npos, "a line holds no line feed");
}

void check_any_split(std::string_view stream, std::size_t limit, unsigned seed) {
  const auto whole = net::frames_of(stream, limit);
  for (const auto& frame : whole) check_frame(frame, stream, limit);

  std::minstd_rand random(seed);
  const auto split = net::cut_into_frames(stream, limit, [&] { return 1 + random() % (1 + seed); });
  require(split.frames == whole, "the frames do not depend on the split into reads");
  require(split.most_buffered <= 2 * limit + 1, "it holds a body and an unfinished line at most");
}

// Whether or not the frame is too long, nothing inside it may be taken for a request.
void check_as_data(std::string_view bytes, std::size_t limit) {
  const std::string request = "ECHO " + std::string(bytes);
  const auto frames =
      net::frames_of("DATA " + std::to_string(request.size()) + "\n" + request + "\nPING\n", limit);
  const auto first = request.size() <= limit ? net::KeptFrame{Kind::data, request}
                                             : net::KeptFrame{Kind::too_long};
  require(frames == std::vector{first, {Kind::line, "PING"}}, "DATA carries any bytes");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const std::string_view stream = as_text(data, size).substr(2);
  const std::size_t limit = 1U + data[0];
  check_any_split(stream, limit, data[1]);
  check_as_data(stream, std::max(limit, std::string_view("DATA 1000000").size()));
  return 0;
}

}  // namespace tidepool::fuzz
