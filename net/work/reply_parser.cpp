#include "net/work/reply_parser.h"

#include <cstddef>
#include <stdexcept>

#include "core/text.h"

namespace tidepool::net {
namespace {

[[noreturn]] void reject(std::string_view line) {
  throw std::runtime_error(
      "\"" + core::escape_controls(line.substr(0, 60)) +
      "\" is not a reply of the work protocol; is that the work listener's port?");
}

}  // namespace

std::optional<ParsedReply> take_reply(std::string_view& input) {
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  std::string_view line = input.substr(0, end);
  const std::string_view rest = input.substr(end + 1);

  if (line == "OK" || line.starts_with("OK ")) {
    input = rest;
    return ParsedReply{true, std::string(line.substr(line == "OK" ? 2 : 3))};
  }
  if (line.starts_with("ERR ")) {
    // A connection that is turned away hears so before the server has seen its line ends.
    if (line.ends_with('\r')) line.remove_suffix(1);
    input = rest;
    return ParsedReply{false, std::string(line.substr(4))};
  }
  if (!line.starts_with("DATA ")) reject(line);
  const auto size = core::parse_number<std::size_t>(line.substr(5));
  if (!size) reject(line);
  if (rest.size() <= *size) return std::nullopt;
  if (rest[*size] != '\n') reject(line);
  input = rest.substr(*size + 1);
  return ParsedReply{true, std::string(rest.substr(0, *size)), true};
}

}  // namespace tidepool::net
