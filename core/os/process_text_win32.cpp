#include "core/os/process_text_win32.h"

#include <algorithm>
#include <cwchar>
#include <span>

#include "core/os/handle_win32.h"
#include "core/os/wide_win32.h"
#include "core/text.h"

namespace tidepool::os {
namespace {

// Backslashes are special only in a run that ends at a quote, where each must be doubled.
std::wstring quote(const std::wstring& argument) {
  if (!argument.empty() && argument.find_first_of(L" \t\n\v\"") == std::wstring::npos) {
    return argument;
  }
  std::wstring quoted = L"\"";
  std::size_t backslashes = 0;
  for (const wchar_t c : argument) {
    if (c == L'"') quoted.append(backslashes + 1, L'\\');
    backslashes = c == L'\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, L'\\') + L'"';
}

// cmd.exe knows no backslash escapes, and drops the outer quotes of a command that starts with one.
std::wstring command_for_cmd(std::span<const std::string> words) {
  std::wstring command;
  for (const std::string& word : words) {
    const bool has_own_quotes = word.find('"') != std::string::npos;
    command += command.empty() ? L"" : L" ";
    command += has_own_quotes || words.size() == 1 ? widen(word) : quote(widen(word));
  }
  return L'"' + command + L'"';
}

bool begins_command(std::string_view argument) {
  return core::equal_ignoring_case(argument, "/c") || core::equal_ignoring_case(argument, "/k");
}

// The order that Windows keeps an environment in.
struct NameOrder {
  bool operator()(const std::wstring& a, const std::wstring& b) const {
    return CompareStringOrdinal(a.c_str(), -1, b.c_str(), -1, TRUE) == CSTR_LESS_THAN;
  }
};

}  // namespace

std::wstring command_line(const ProcessOptions& options) {
  std::wstring line = quote(std::filesystem::path(options.program).make_preferred());
  const bool is_cmd = core::equal_ignoring_case(core::to_utf8(options.program.stem()), "cmd");
  for (std::span rest(options.arguments); !rest.empty(); rest = rest.subspan(1)) {
    line += L' ' + quote(widen(rest.front()));
    if (is_cmd && begins_command(rest.front())) {
      return line + L' ' + command_for_cmd(rest.subspan(1));
    }
  }
  return line;
}

std::wstring environment_block(const ProcessOptions& options) {
  const auto release = [](wchar_t* block) { FreeEnvironmentStringsW(block); };
  const std::unique_ptr<wchar_t, decltype(release)> own(GetEnvironmentStringsW(), release);
  if (!own) throw win32_error("cannot read the environment");

  std::map<std::wstring, std::wstring, NameOrder> entries;
  for (const wchar_t* next = own.get(); *next != L'\0';) {
    const std::wstring entry = next;
    next += entry.size() + 1;
    const auto begins_it = [&](const std::string& start) {
      return _wcsnicmp(entry.c_str(), widen(start).c_str(), start.size()) == 0;
    };
    if (std::ranges::any_of(options.withheld, begins_it)) continue;
    entries[entry.substr(0, entry.find(L'=', 1))] = entry;  // Some names start with '='.
  }
  for (const auto& [name, value] : options.env) {
    entries[widen(name)] = widen(name) + L'=' + widen(value);
  }

  std::wstring block;
  for (const auto& [name, entry] : entries) block.append(entry).push_back(L'\0');
  return block + L'\0';
}

}  // namespace tidepool::os
