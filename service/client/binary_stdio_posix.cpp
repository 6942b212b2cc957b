#include "service/client/binary_stdio.h"

namespace tidepool::service {

// POSIX streams have no text mode.
void use_binary_stdio() {}

}  // namespace tidepool::service
