#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"
#include "core/os/event.h"
#include "net/options.h"
#include "service/monitoring/trouble.h"
#include "service/program.h"

namespace tidepool::service {

// How a host asks things of the running server. Any thread may call these, and so may a signal
// handler: they only set a flag and wake the thread inside serve().
class Controls {
 public:
  void stop() { raise(stop_); }
  void reload() { raise(reload_); }
  void set_paused(bool paused) {
    paused_ = paused;
    changed_.set();
  }

 private:
  friend class Runtime;

  void raise(std::atomic<bool>& flag) {
    flag = true;
    changed_.set();
  }

  std::atomic<bool> stop_{false}, reload_{false}, paused_{false};
  os::Event changed_;
};

using net::Listening;

// What the server tells its host, on the thread inside serve(). All of it is in the log already.
class HostEvents {
 public:
  virtual ~HostEvents() = default;

  virtual void starting() {}  // Progress: repeated while an address is not ready to bind.
  virtual void started(const std::vector<Listening>& listeners,
                       const std::filesystem::path& log_file) = 0;

  // Where it listens and logs: before started(), and again whenever a reload applies.
  virtual void serving(const std::vector<Listening>& /*listeners*/,
                       const std::filesystem::path& /*log_file*/) {}
  virtual void paused(bool /*paused*/) {}

  // After every reload, whether asked for or caused by a save. `error` is empty if it applied.
  virtual void reloaded(const std::string& /*error*/) {}

  // When any trouble begins or ends.
  virtual void troubles_changed(const TroubleNews& /*news*/) {}

  // Progress: repeated while a stop goes on, with the most time that it may still take.
  virtual void stopping(core::Duration /*remaining*/) {}

  // The last event, after the log is flushed. If a handler or the disk is stuck, the process exits
  // as soon as this returns.
  virtual void stopped() {}
};

struct ServeOptions {
  std::string name;                             // Of this instance.
  std::optional<std::filesystem::path> config;  // Absolute. Without one, the built-in defaults.
  bool console = false;                         // Log lines also go to standard error.

  // How long to keep trying an address that cannot be bound yet, as at boot.
  core::Duration bind_patience{};

  // Where to log why the config itself could not be read.
  std::optional<std::filesystem::path> fallback_log;

  // What to do if this account may not write the store of runs.
  std::string store_advice = "let this account write to that folder, or set runs.path";

  // Without a config: what the command line changes.
  std::function<void(config::Settings&)> adjust_defaults;
};

// Serves until told to stop. A failed start is logged and thrown: config::Error for a bad config,
// another std::exception otherwise.
void serve(const Program& program, const ServeOptions& options, Controls& controls,
           HostEvents& events);

}  // namespace tidepool::service
