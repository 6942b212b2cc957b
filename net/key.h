#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tidepool::net {

using Sha256 = std::array<unsigned char, 32>;

std::string to_hex(const Sha256& digest);
std::optional<Sha256> digest_from_hex(std::string_view hex);

// A named secret, and what it opens.
struct Key {
  static constexpr std::string_view kAll = "*";

  // The caller of the runs that webhooks start, which no key may be named.
  static constexpr std::string_view kWebhook = "webhook";

  bool opens_job(std::string_view job) const;
  bool opens_verb(std::string_view verb) const;
  bool has_expired() const;

  bool operator==(const Key&) const = default;

  std::string name;
  Sha256 digest{};
  std::vector<std::string> jobs;
  std::vector<std::string> verbs;
  bool sees_all_runs = false;                    // Of the jobs that it lists.
  std::optional<std::chrono::sys_days> expires;  // Its last day, in UTC.
};

}  // namespace tidepool::net
