#pragma once

#include <string_view>

// The files of this folder that `install` writes, built into the executable.
namespace tidepool::config {

std::string_view default_config_text();  // tidepool.json
std::string_view schema_text();          // tidepool.schema.json

}  // namespace tidepool::config
