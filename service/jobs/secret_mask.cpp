#include "service/jobs/secret_mask.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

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

void add_quoted_forms(const std::string& secret, std::set<std::string>& forms) {
  forms.insert(secret);
  forms.insert(core::percent_encoded(secret));
  for (const std::string_view escaped : {"\\", "\\'"}) {  // Python's repr() has both styles.
    forms.insert(core::escape_controls(with_backslash_before(escaped, secret)));
  }
  for (const bool ascii : {false, true}) {
    const std::string json =
        nlohmann::json(secret).dump(-1, ' ', ascii, nlohmann::json::error_handler_t::replace);
    forms.insert(json.substr(1, json.size() - 2));
  }
}

// An interpreter may change the line ends, or indent each line.
void add_secret_lines(std::string_view secret, std::set<std::string>& forms) {
  while (!secret.empty()) {
    const std::string_view line = secret.substr(0, secret.find_first_of("\r\n"));
    secret.remove_prefix(std::min(line.size() + 1, secret.size()));
    if (core::trim(line).size() >= kShortestSecretLine) forms.emplace(core::trim(line));
  }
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
    for (std::size_t at = text.size() - std::min(text.size(), form.size() - 1); at < start; ++at) {
      if (form.starts_with(text.substr(at))) start = at;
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
    for (std::size_t at = text.find(form); at < count; at = text.find(form, at + 1)) {
      found.emplace_back(at, at + form.size());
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
