#pragma once

// fmt::format and its compile-checked format strings, from the lightest header that has them.
#include <fmt/core.h>
#if FMT_VERSION >= 110000
#include <fmt/format.h>
#endif
