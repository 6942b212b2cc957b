#include "service/path_argument.h"

#include "config/variable.h"
#include "core/format.h"
#include "core/text.h"
#include "service/program.h"

namespace tidepool::service {
namespace {

// Empty if the text looks as it was meant.
std::string mangling_of(std::string_view text) {
  if (text.find('"') != text.npos) {
    return "it holds a quote, as happens when a backslash comes right before the closing one; "
           "end the path with the file's name";
  }
  if (text.starts_with('\'') || text.starts_with("“")) {
    return "the shell left its quotes in place; put it in straight double quotes";
  }
  const std::string_view variable = config::variable_in(text);
  if (variable.empty()) return "";
  return fmt::format("the shell did not expand {}; write the path in full", variable);
}

}  // namespace

std::filesystem::path path_argument(std::string_view option, std::string_view text) {
  if (text.empty()) throw UsageError(fmt::format("{} needs a file name", option));
  const std::filesystem::path path = core::path_from_utf8(text);
  const std::string mangling = mangling_of(text);
  std::error_code absent;
  if (!mangling.empty() && !std::filesystem::exists(path, absent)) {
    throw UsageError(core::escape_controls(fmt::format("{} {}: {}", option, text, mangling)));
  }
  return std::filesystem::absolute(path);
}

}  // namespace tidepool::service
