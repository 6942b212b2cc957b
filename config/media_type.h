#pragma once

#include <string>
#include <string_view>

namespace tidepool::config {

// The Content-Type that goes with a file's extension, or application/octet-stream. It comes from a
// table of our own, so that it is the same on every machine.
std::string media_type_of(std::string_view file_name);

}  // namespace tidepool::config
