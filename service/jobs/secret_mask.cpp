#include "service/jobs/secret_mask.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "core/url.h"

namespace tidepool::service {
namespace {

constexpr std::string_view kMask = "(hidden)";

// A shorter line of a secret, such as a closing brace, gives nothing away and is common elsewhere.
constexpr std::size_t kShortestSecretLine = 8;

std::string with_backslash_before(std::string_view characters, std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (characters.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

// As Python shows bytes.
std::string with_bytes_escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte < 0x80 ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return result;
}

void add_quoted_forms(const std::string& secret, std::set<std::string>& forms) {
  forms.insert(secret);
  std::string in_url = core::percent_encoded(secret);
  forms.insert(in_url);
  for (std::size_t at = 0; (at = in_url.find("%20", at)) != std::string::npos;) {
    in_url.replace(at, 3, "+");
  }
  forms.insert(in_url);
  for (const std::string_view escaped : {"\\", "\\'"}) {  // Python's repr() has both styles.
    const std::string quoted = core::escape_controls(with_backslash_before(escaped, secret));
    forms.insert({quoted, with_bytes_escaped(quoted)});
  }
  for (const bool ascii : {false, true}) {
    const std::string json =
        nlohmann::json(secret).dump(-1, ' ', ascii, nlohmann::json::error_handler_t::replace);
    forms.insert(json.substr(1, json.size() - 2));
  }
}

// An error may quote one line of it.
void add_secret_lines(std::string_view secret, std::set<std::string>& forms) {
  while (!secret.empty()) {
    const std::string_view line = secret.substr(0, secret.find_first_of("\r\n"));
    secret.remove_prefix(std::min(line.size() + 1, secret.size()));
    if (core::trim(line).size() >= kShortestSecretLine) forms.emplace(core::trim(line));
  }
}

constexpr std::size_t kCutShort = std::string_view::npos;

// The length of `form` if `text` begins with it, or kCutShort if `text` ends within it. PowerShell
// wraps an error's lines anywhere, drops the space there, and begins each with a margin.
std::optional<std::size_t> length_at_start(std::string_view text, std::string_view form) {
  constexpr std::string_view kWrap = "\r\n\t |";
  constexpr std::size_t kLongestWrap = 200;
  std::size_t length = 0;
  while (!form.empty()) {
    if (length == text.size()) return kCutShort;
    if (length > 0 && (text[length] == '\r' || text[length] == '\n')) {
      form.remove_prefix(std::min(form.find_first_not_of(kWrap), form.size()));
      if (form.empty()) break;
      const std::string_view rest = text.substr(length, kLongestWrap);
      const std::size_t wrap = std::min(rest.find_first_not_of(kWrap), rest.size());
      if (wrap == kLongestWrap) return std::nullopt;
      length += wrap;
    } else if (text[length++] == form.front()) {
      form.remove_prefix(1);
    } else {
      return std::nullopt;
    }
  }
  return length;
}

}  // namespace

SecretMask::SecretMask(std::vector<std::string> secrets) {
  std::erase(secrets, "");
  std::set<std::string> forms;
  for (const std::string& secret : secrets) {
    add_quoted_forms(secret, forms);
    add_secret_lines(secret, forms);
  }
  forms_.assign(forms.begin(), forms.end());
}

std::string SecretMask::pass(std::string_view piece) {
  if (forms_.empty()) return std::string(piece);
  stream_.held += piece;
  return release(stream_, start_of_unfinished(stream_.held));
}

std::string SecretMask::finish() {
  Stream stream = std::exchange(stream_, {});
  return release(stream, stream.held.size());
}

std::string SecretMask::apply(std::string_view text) const {
  if (forms_.empty()) return std::string(text);
  Stream stream{std::string(text)};
  return release(stream, text.size());
}

std::size_t SecretMask::start_of_unfinished(std::string_view text) const {
  std::size_t start = text.size();
  for (const std::string& form : forms_) {
    for (std::size_t at = text.find(form[0]); at < start; at = text.find(form[0], at + 1)) {
      if (length_at_start(text.substr(at), form) == kCutShort) start = at;
    }
  }
  return start;
}

// Takes the first `count` bytes that the stream holds, and returns them masked.
std::string SecretMask::release(Stream& stream, std::size_t count) const {
  const std::string& text = stream.held;
  std::vector<std::pair<std::size_t, std::size_t>> found;  // The start and end of each secret.
  if (stream.hidden > 0) found.emplace_back(0, stream.hidden);
  for (const std::string& form : forms_) {
    for (std::size_t at = text.find(form[0]); at < count; at = text.find(form[0], at + 1)) {
      const auto length = length_at_start(std::string_view(text).substr(at), form);
      if (length && length != kCutShort) found.emplace_back(at, at + *length);
    }
  }
  std::ranges::sort(found);

  std::string masked;
  std::size_t done = 0;
  const auto copy_up_to = [&](std::size_t end) {
    if (end <= done) return;
    masked.append(text, done, end - done);
    done = end;
    stream.ends_in_mask = false;
  };
  for (const auto& [start, end] : found) {
    copy_up_to(start);
    if (!std::exchange(stream.ends_in_mask, true)) masked += kMask;
    done = std::max(done, end);
  }
  copy_up_to(count);
  stream.hidden = done - count;
  stream.held.erase(0, count);
  return masked;
}

}  // namespace tidepool::service
