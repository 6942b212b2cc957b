#include "config/paths.h"

#include <algorithm>

#include "config/job_param.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7f; }
bool is_letter(char c) { return core::to_lower(c) >= 'a' && core::to_lower(c) <= 'z'; }

// Starts like "C:\", ".\", "..\" or "\\server", or is one word with a file extension. It may follow
// an option's "=".
bool looks_like_path(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(text.find('=') + 1);
  if (text.size() < 3) return false;
  const auto separates = [&](std::size_t at) { return is_control(text[at]) || text[at] == '\\'; };
  if (is_letter(text[0]) && text[1] == ':' && separates(2)) return true;
  if (text[0] == '\\' || (text[0] == '.' && separates(text[1] == '.' ? 2 : 1))) return true;
  const auto dot = text.rfind('.');
  return text.find(' ') == text.npos && dot != text.npos && text.size() - dot <= 5 &&
         dot + 1 < text.size() && is_letter(text[dot + 1]) && !has_controls(text.substr(dot));
}

[[noreturn]] void fail_on_backslash(const Value& value) {
  value.fail(std::string("this path holds a control character: ") + kBackslashAdvice);
}

}  // namespace

bool has_controls(std::string_view text) { return std::ranges::any_of(text, is_control); }

std::string with_here(std::string text, const std::filesystem::path& folder) {
  const std::string lower = core::to_lower(text);
  // From the end, so that the earlier positions hold.
  for (auto at = lower.rfind(kHereFolder); at != lower.npos;
       at = at == 0 ? lower.npos : lower.rfind(kHereFolder, at - 1)) {
    text.replace(at, kHereFolder.size(), core::to_utf8(folder));
  }
  return text;
}

std::filesystem::path read_path(const Value& value, const std::filesystem::path& folder) {
  const std::string& text = value.text();
  if (has_controls(text)) fail_on_backslash(value);
  if (core::trim(text).empty()) value.fail("the path is empty; give one, or remove the key");
  if (core::trim(text) != text) value.fail("the path starts or ends with a space; remove it");
  auto path = (folder / core::path_from_utf8(with_here(text, folder))).lexically_normal();
  if (path.has_root_name() && !path.has_root_directory()) {
    value.fail("a slash must follow the drive letter, as in C:/logs");
  }
  return path;
}

std::string read_program(const Value& value, const std::filesystem::path& folder) {
  const auto path = read_path(value, folder);
  return core::path_from_utf8(value.text()).has_parent_path() ? core::to_utf8(path) : value.text();
}

std::string read_argument(const Value& value) {
  const std::string& text = value.text();
  if (has_controls(text) && looks_like_path(text)) fail_on_backslash(value);
  return text;
}

}  // namespace tidepool::config
