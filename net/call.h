#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/task.h"
#include "net/server_settings.h"

namespace tidepool::net {

class Connection;

// One request and its reply. The I/O thread owns it; while it is in a pool, only the worker touches
// `argument` and `reply`.
struct alignas(64) Call final : core::Task {
  enum class State : std::uint8_t {
    held,     // Waits to be submitted.
    in_pool,  // If it has an interruption, that is its answer already.
    done,
  };

  core::Outcome run(const std::stop_token& stop) noexcept override;

  bool is_answered() const { return state == State::done || interruption; }

  // Appends its reply, or the error that takes the reply's place.
  void append_answer(std::string& wire) const;

  // What the worker uses comes first, so that only two cache lines move between cores.
  bool crlf = false;
  bool sent_as_data = false;
  const std::string* peer = nullptr;
  const Route* route = nullptr;  // Without a handler, the call is an echo.
  const AppSettings* app = nullptr;
  std::string argument;
  std::string reply;

  std::shared_ptr<const ServerSettings> settings;  // Owns `route` and `app`.
  State state = State::held;
  bool abandoned = false;  // Left its connection's pipeline while in a pool.
  std::optional<core::Interruption> interruption;
  Connection* connection = nullptr;
  std::size_t bytes = 0;  // What its connection is charged for it.
  Call* next = nullptr;
};

// Makes calls, and reuses them with their buffers.
class CallStock {
 public:
  // The caller owns it until give_back().
  Call& take(const std::shared_ptr<const ServerSettings>& settings);
  void give_back(Call& call, const std::shared_ptr<const ServerSettings>& current);

  // Spare calls keep their settings, and so their pools, alive.
  void clear() { spare_.clear(); }

 private:
  std::vector<std::unique_ptr<Call>> spare_;
};

// Empties a buffer, and frees it unless it is small.
inline void recycle(std::string& buffer) {
  constexpr std::size_t kLargestKept = 256;
  if (buffer.capacity() > kLargestKept) {
    std::string().swap(buffer);
  } else {
    buffer.clear();
  }
}

}  // namespace tidepool::net
