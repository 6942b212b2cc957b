#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "net/options.h"
#include "service/host/windows/registry.h"
#include "service/monitoring/trouble.h"

namespace tidepool::service {

// What the service tells the commands that control it, since the service manager carries only
// numbers. It is a registry key that goes when the service does; any user may read it, as they may
// the log.
class PublishedState {
 public:
  explicit PublishedState(const std::string& service) : key_(service + "\\State") {}

  // For `install` and `repair`. Lets the service with this SID write to it.
  void create(const std::string& service_sid) const;

  // For the service. These log a failure, which only costs a command its detail.
  void publish_serving(const std::vector<net::Listening>& listeners,
                       const std::filesystem::path& log_file) const;
  void publish_error(const std::string& error) const;   // Empty for none.
  void publish_reload(const std::string& error) const;  // The same, and counts a reload.
  void publish_troubles(const std::vector<Trouble>& troubles) const;

  // Set by a stop, and cleared by a start that someone asked for.
  void set_meant_to_be_stopped(bool stopped) const;
  bool is_meant_to_be_stopped() const;

  std::vector<net::Listening> listeners() const;
  std::filesystem::path log_file() const;
  std::string error() const;     // Why the last start or reload failed.
  std::string troubles() const;  // As render_troubles() gives them.
  std::uint32_t reloads() const;

 private:
  ServicesKey key_;
};

}  // namespace tidepool::service
