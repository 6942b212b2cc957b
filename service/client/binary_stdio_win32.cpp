#include <fcntl.h>
#include <io.h>

#include <cstdio>

#include "service/client/binary_stdio.h"

namespace tidepool::service {

void use_binary_stdio() {
  _setmode(_fileno(stdin), _O_BINARY);
  _setmode(_fileno(stdout), _O_BINARY);
}

bool input_is_redirected() { return _fileno(stdin) >= 0 && _isatty(_fileno(stdin)) == 0; }

}  // namespace tidepool::service
