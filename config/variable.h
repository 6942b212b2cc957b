#pragma once

#include <string_view>

namespace tidepool::config {

// The first thing in a path that a shell would have expanded: %NAME%, $NAME, ${NAME}, $env:NAME or
// a leading ~. Empty if there is none.
std::string_view variable_in(std::string_view path);

}  // namespace tidepool::config
