#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tidepool::net {

// Who asks. The default is nobody, who may do and see nothing.
struct Principal {
  // The run store holds these numbers.
  enum class Kind : std::uint8_t { nobody, anonymous, token, key, webhook, server };

  // Whether it may read and cancel every run.
  bool is_unrestricted() const { return kind == Kind::anonymous || kind == Kind::token; }

  bool is(const Principal& other) const { return kind == other.kind && name == other.name; }

  Kind kind = Kind::nobody;
  std::string name;  // A key's, "webhook", "schedule" or "on_failure"; otherwise empty.

  // The jobs whose runs it may read whoever called them. Key::kAll stands for every job.
  std::vector<std::string> watched_jobs;
};

}  // namespace tidepool::net
