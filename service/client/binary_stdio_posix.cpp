#include "service/client/binary_stdio.h"

#include <fcntl.h>
#include <unistd.h>

namespace tidepool::service {

// POSIX streams have no text mode.
void use_binary_stdio() {}

bool input_is_redirected() {
  return fcntl(STDIN_FILENO, F_GETFD) >= 0 && isatty(STDIN_FILENO) == 0;
}

}  // namespace tidepool::service
