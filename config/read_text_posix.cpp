#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "config/read_text.h"

namespace tidepool::config {

std::string read_text(const std::filesystem::path& file, std::size_t limit) {
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(file.c_str(), "re"), &std::fclose);
  if (!stream) throw std::system_error(errno, std::generic_category());

  std::string text;
  std::array<char, 4096> block{};
  while (text.size() <= limit && std::feof(stream.get()) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), stream.get());
    if (std::ferror(stream.get()) != 0) throw std::system_error(errno, std::generic_category());
    text.append(block.data(), count);
  }
  return text;
}

}  // namespace tidepool::config
