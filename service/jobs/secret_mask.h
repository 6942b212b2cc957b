#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tidepool::service {

// Replaces secrets in what a script wrote with "(hidden)". It also knows each one as a traceback,
// JSON or a URL would quote it, and the lines of one that has several.
class SecretMask {
 public:
  explicit SecretMask(std::vector<std::string> secrets);

  // For one stream, in pieces. An end that may be the start of a secret is held back until the next
  // piece, or finish().
  std::string pass(std::string_view piece);
  std::string finish();

  // For a whole text, whatever the stream is doing.
  std::string apply(std::string_view text) const;

 private:
  struct Stream {
    std::string held;
    std::size_t hidden = 0;     // Bytes at the start of `held` that are already masked.
    bool ends_in_mask = false;  // Secrets that touch or overlap share one mask.
  };

  std::size_t start_of_unfinished(std::string_view text) const;
  std::string release(Stream& stream, std::size_t count) const;

  std::vector<std::string> forms_;
  Stream stream_;
};

}  // namespace tidepool::service
