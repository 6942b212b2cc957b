#include "net/http/multipart.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "core/url.h"

namespace tidepool::net {
namespace {

constexpr std::string_view kLineEnd = "\r\n";

std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + separator.size(), text.size()));
  return taken;
}

// Browsers and curl leave the backslashes of a Windows path as they are, so one escapes only a
// quote that does not end the value.
std::string take_quoted(std::string_view& text) {
  std::string value;
  for (text.remove_prefix(1); !text.empty() && text.front() != '"'; text.remove_prefix(1)) {
    if (text.starts_with("\\\"") && text.size() > 2 && text[2] != ';') text.remove_prefix(1);
    value += text.front();
  }
  take_until(text, ";");
  return value;
}

// .NET gives a name that is not ASCII only in the form utf-8''escaped.
std::optional<std::string> file_name_in(std::string_view disposition) {
  if (const auto extended = header_parameter(disposition, "filename*")) {
    auto plain =
        core::percent_decoded(std::string_view(*extended).substr(extended->rfind('\'') + 1));
    if (plain) return plain;
  }
  return header_parameter(disposition, "filename");
}

}  // namespace

std::optional<std::string> header_parameter(std::string_view header, std::string_view name) {
  take_until(header, ";");
  while (!header.empty()) {
    const std::size_t end = header.find_first_of("=;");
    if (end == std::string_view::npos) break;
    const std::string_view found = core::trim(header.substr(0, end));
    const bool has_value = header[end] == '=';
    header = core::trim(header.substr(end + 1));
    if (!has_value) continue;
    std::string value = header.starts_with('"') ? take_quoted(header)
                                                : std::string(core::trim(take_until(header, ";")));
    if (core::equal_ignoring_case(found, name)) return value;
  }
  return std::nullopt;
}

MultipartParser::MultipartParser(std::string_view boundary)
    : delimiter_("\r\n--" + std::string(boundary)) {
  if (boundary.empty() || boundary.size() > kLongestBoundary) {
    fail("its Content-Type needs a boundary of 1 to 200 characters");
  }
}

void MultipartParser::feed(std::string_view bytes, Listener& listener) {
  if (fault_ || is_complete()) return;
  std::string joined = std::exchange(kept_, {});
  joined += bytes;
  std::string_view input = joined;
  for (bool has_moved = true; has_moved && !is_complete();) {
    has_moved = state_ == State::headers ? read_headers(input, listener)
                                         : read_to_boundary(input, listener);
  }
  kept_ = fault_ || is_complete() ? std::string_view() : input;
}

bool MultipartParser::read_to_boundary(std::string_view& input, Listener& listener) {
  const std::size_t found = input.find(delimiter_);
  const bool is_found = found != std::string_view::npos;

  // The last bytes may be the start of a boundary.
  const std::size_t size =
      is_found ? found : input.size() - std::min(input.size(), delimiter_.size() - 1);
  if (state_ == State::content && size > 0) listener.add_content(input.substr(0, size));
  input.remove_prefix(size + (is_found ? delimiter_.size() : 0));
  if (is_found) state_ = State::headers;
  return is_found;
}

// They start with the rest of the boundary's line.
bool MultipartParser::read_headers(std::string_view& input, Listener& listener) {
  if (input.starts_with("--")) {
    state_ = State::epilogue;
    return true;
  }
  constexpr std::string_view kEnd = "\r\n\r\n";
  const std::size_t end = input.substr(0, kMostHeaderBytes).find(kEnd);
  if (end == std::string_view::npos) {
    return input.size() >= kMostHeaderBytes && fail("the headers of a part are over 8 KiB");
  }
  std::string_view lines = input.substr(0, end);
  input.remove_prefix(end + kEnd.size());
  if (!core::trim(take_until(lines, kLineEnd)).empty()) return fail("a part holds its boundary");
  if (++parts_ > kMostParts) return fail("it has over 2,000 parts");

  std::string_view disposition;
  while (!lines.empty()) {
    std::string_view line = take_until(lines, kLineEnd);
    if (core::equal_ignoring_case(take_until(line, ":"), "Content-Disposition")) disposition = line;
  }
  const auto name = header_parameter(disposition, "name");
  if (!name) return fail("a part has no name in its Content-Disposition");
  listener.begin_part(*name, file_name_in(disposition));
  state_ = State::content;
  return true;
}

bool MultipartParser::fail(const char* fault) {
  fault_ = fault;
  return false;
}

}  // namespace tidepool::net
