#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/os/random.h"

namespace tidepool::os {

void fill_randomly(std::span<std::uint32_t> words) {
  if (getentropy(words.data(), words.size_bytes()) != 0) {
    throw std::system_error(errno, std::generic_category(), "getentropy");
  }
}

}  // namespace tidepool::os
