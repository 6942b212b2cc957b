#include <windows.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "config/read_text.h"

namespace tidepool::config {
namespace {

// The C runtime reports an encoding that it does not read, such as big-endian UTF-16, as EINVAL.
std::system_error last_error() {
  return {errno == EINVAL ? EILSEQ : errno, std::generic_category()};
}

}  // namespace

std::string read_text(const std::filesystem::path& file, std::size_t limit) {
  // "ccs" follows a UTF-8 or UTF-16 byte-order mark; "N" keeps the handle from child processes.
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(_wfopen(file.c_str(), L"rtN, ccs=UTF-8"),
                                                     &fclose);
  if (!stream) throw last_error();

  std::wstring wide(limit + 1, L'\0');
  const auto count = static_cast<int>(fread(wide.data(), 2, wide.size(), stream.get()));
  if (ferror(stream.get()) != 0) throw last_error();

  std::string text(static_cast<std::size_t>(count) * 3, '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), count, text.data(), count * 3, nullptr,
                                  nullptr));
  return text;
}

}  // namespace tidepool::config
