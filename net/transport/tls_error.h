#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include "core/text.h"

namespace tidepool::net {

class TlsError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  TlsError(const std::filesystem::path& file, const std::string& problem)
      : std::runtime_error(core::to_utf8(file) + ": " + problem) {}
};

}  // namespace tidepool::net
