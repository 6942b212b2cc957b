#pragma once

#include <array>
#include <string>
#include <vector>

namespace tidepool::net {

using Sha256 = std::array<unsigned char, 32>;

// A named secret, and what it opens. In the lists, "*" stands for all.
struct Key {
  std::string name;
  Sha256 digest{};
  std::vector<std::string> jobs;
  std::vector<std::string> verbs;

  bool operator==(const Key&) const = default;
};

}  // namespace tidepool::net
