#pragma once

#include <windows.h>

#include <functional>
#include <string>

#include "service/host/windows/event_log.h"
#include "service/host/windows/published_state.h"
#include "service/host/windows/status_reporter.h"
#include "service/runtime/runtime.h"

namespace tidepool::service {

// One run of the server as a service. It passes the service manager's controls in, and the server's
// events out to the service manager, the Event Log and the published state.
class ServiceSession final : public HostEvents {
 public:
  using LogEvent = std::function<void(EventId, const std::string& text)>;

  ServiceSession(std::string name, StatusReporter::Send send_status, LogEvent log_event);

  enum class Start { asked_for, after_failure };

  // Calls `serve` and sees that STOPPED is reported, however it ends. Windows cannot cancel a
  // restart that it has queued, so one that comes after an administrator's stop ends at once.
  void run(const std::function<void(Controls&, HostEvents&)>& serve,
           Start start = Start::asked_for);

  // On the dispatcher's thread. Only signals, and returns what a HandlerEx must.
  DWORD control(DWORD code);

  // Leaves the state alone: a crash must end without STOPPED for the service to be restarted.
  void report_failure(const std::string& cause) const;

  void starting() override;
  void serving(const std::vector<Listening>& listeners,
               const std::filesystem::path& log_file) override;
  void started(const std::vector<Listening>& listeners,
               const std::filesystem::path& log_file) override;
  void paused(bool paused) override;
  void reloaded(const std::string& error) override;
  void troubles_changed(const TroubleNews& news) override;
  void stopping(core::Duration remaining) override;
  void stopped() override;

 private:
  void give_up(const std::exception& error, int exit_code);

  const std::string name_;
  const LogEvent log_event_;
  const PublishedState published_;
  StatusReporter status_;
  Controls controls_;
};

}  // namespace tidepool::service
