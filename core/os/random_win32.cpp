#include <windows.h>

// This one needs windows.h first.
#include <bcrypt.h>

#include <system_error>

#include "core/os/random.h"

namespace tidepool::os {

void fill_randomly(std::span<std::uint32_t> words) {
  const NTSTATUS status =
      BCryptGenRandom(nullptr, reinterpret_cast<PUCHAR>(words.data()),
                      static_cast<ULONG>(words.size_bytes()), BCRYPT_USE_SYSTEM_PREFERRED_RNG);
  if (!BCRYPT_SUCCESS(status)) {
    throw std::system_error(static_cast<int>(status), std::system_category(), "BCryptGenRandom");
  }
}

}  // namespace tidepool::os
