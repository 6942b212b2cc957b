#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "core/os/mutex.h"
#include "core/pool/packet.h"

namespace tidepool::net {

// A request that waits for something other than a worker. Its reply comes back as a pool's would.
class WaitingRequest final : public core::Packet,
                             public std::enable_shared_from_this<WaitingRequest> {
 public:
  // Called on the I/O thread, and must not block.
  using Start = std::function<void(const std::shared_ptr<WaitingRequest>&)>;

  // `bytes` is what `start` holds.
  WaitingRequest(Start start, std::size_t bytes) : start_(std::move(start)), bytes_(bytes) {}

  // Any thread. After each start, the first call of one of these counts.
  void reply(std::string wire) { send(core::Fate::ran, std::move(wire)); }

  // Only for a request that starts when it is due. It starts again once this has been written.
  void reply_in_part(std::string wire) { send(core::Fate::postponed, std::move(wire)); }

  // Set when the connection has closed.
  std::stop_token stop_token() const { return stop_.get_token(); }

  // The rest is for the I/O thread.
  std::size_t bytes() const { return sizeof *this + bytes_; }
  void start();

  // It will send nothing more. False if it has sent a result since it last started.
  bool abandon();

  // Frees what `start` holds, which must not be left to whichever thread lets go last.
  void release() { start_ = nullptr; }

 private:
  void run(std::size_t, std::size_t, const std::stop_token&, core::Progress&) noexcept override {}
  void send(core::Fate fate, std::string wire);

  Start start_;
  const std::size_t bytes_;
  std::stop_source stop_;

  os::Mutex mutex_;
  bool is_expected_ TIDEPOOL_GUARDED_BY(mutex_) = false;
};

}  // namespace tidepool::net
