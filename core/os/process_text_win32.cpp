#include "core/os/process_text_win32.h"

#include "core/os/handle_win32.h"

namespace tidepool::os {
namespace {

std::wstring widen(const std::string& text) {
  const auto size = static_cast<int>(text.size());
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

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

// The order that Windows keeps an environment in.
struct NameOrder {
  bool operator()(const std::wstring& a, const std::wstring& b) const {
    return CompareStringOrdinal(a.c_str(), -1, b.c_str(), -1, TRUE) == CSTR_LESS_THAN;
  }
};

}  // namespace

std::wstring command_line(const ProcessOptions& options) {
  std::wstring line = quote(std::filesystem::path(options.program).make_preferred());
  for (const std::string& argument : options.arguments) line += L' ' + quote(widen(argument));
  return line;
}

std::wstring environment_block(const ProcessOptions& options) {
  const auto release = [](wchar_t* block) { FreeEnvironmentStringsW(block); };
  const std::unique_ptr<wchar_t, decltype(release)> own(GetEnvironmentStringsW(), release);
  if (!own) throw win32_error("cannot read the environment");

  std::map<std::wstring, std::wstring, NameOrder> entries;
  for (const wchar_t* next = own.get(); *next != L'\0';) {
    const std::wstring entry = next;
    entries[entry.substr(0, entry.find(L'=', 1))] = entry;  // Some names start with '='.
    next += entry.size() + 1;
  }
  for (const auto& [name, value] : options.env) {
    entries[widen(name)] = widen(name) + L'=' + widen(value);
  }

  std::wstring block;
  for (const auto& [name, entry] : entries) block.append(entry).push_back(L'\0');
  return block + L'\0';
}

}  // namespace tidepool::os
