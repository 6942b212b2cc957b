#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "service/client/probe/probe.h"

namespace tidepool::service::probe {

// What one trial sends: numbered lines of text, which a server of another kind is likely to answer.
class Messages {
 public:
  Messages(std::uint64_t seed, std::size_t size) : seed_(seed), size_(size) {}

  std::string make(std::uint64_t number) const;

  // Nothing unless it is exactly one of these.
  std::optional<std::uint64_t> number_of(std::string_view reply) const;

 private:
  const std::uint64_t seed_;
  const std::size_t size_;
};

// For a reply that is not what was sent: whether it is a damaged echo, or something else.
Verdict judge_difference(std::string_view sent, std::string_view reply, bool has_echoed);

Verdict damaged();

}  // namespace tidepool::service::probe
