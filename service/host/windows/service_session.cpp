#include "service/host/windows/service_session.h"

#include <utility>

#include "config/config.h"
#include "service/host/banner.h"

namespace tidepool::service {

ServiceSession::ServiceSession(std::string name, StatusReporter::Send send_status,
                               LogEvent log_event)
    : name_(std::move(name)),
      log_event_(std::move(log_event)),
      published_(name_),
      status_(std::move(send_status)) {}

void ServiceSession::run(const std::function<void(Controls&, HostEvents&)>& serve, Start start) {
  if (start == Start::after_failure && published_.is_meant_to_be_stopped()) {
    log_event_(EventId::stopped, name_ + " stays stopped: it was told to stop after it failed.");
    status_.starting();
    return status_.stopped(kSuccess);
  }
  published_.set_meant_to_be_stopped(false);
  published_.publish_error("");
  published_.publish_troubles({});
  status_.starting();
  try {
    serve(controls_, *this);
  } catch (const config::Error& error) {
    give_up(error, kBadInput);
  } catch (const std::exception& error) {
    give_up(error, kFailure);
  }
}

// STOPPED goes last: the process may be ended as soon as it is sent.
void ServiceSession::give_up(const std::exception& error, int exit_code) {
  report_failure(error.what());
  status_.stopped(exit_code);
}

void ServiceSession::report_failure(const std::string& cause) const {
  log_event_(EventId::failed, name_ + " failed: " + cause);
  published_.publish_error(cause);
}

DWORD ServiceSession::control(DWORD code) {
  switch (code) {
    case SERVICE_CONTROL_STOP:
    case SERVICE_CONTROL_PRESHUTDOWN:
    case SERVICE_CONTROL_SHUTDOWN:
      status_.stopping({});
      published_.set_meant_to_be_stopped(true);
      controls_.stop();
      return NO_ERROR;
    case SERVICE_CONTROL_PAUSE:
    case SERVICE_CONTROL_CONTINUE:
      status_.pausing(code == SERVICE_CONTROL_PAUSE);
      controls_.set_paused(code == SERVICE_CONTROL_PAUSE);
      return NO_ERROR;
    case SERVICE_CONTROL_PARAMCHANGE:
      controls_.reload();
      return NO_ERROR;
    case SERVICE_CONTROL_INTERROGATE:
      return NO_ERROR;
    default:  // Among them 128 to 255, which any user may send.
      return ERROR_CALL_NOT_IMPLEMENTED;
  }
}

void ServiceSession::starting() { status_.starting(); }

void ServiceSession::serving(const std::vector<Listening>& listeners,
                             const std::filesystem::path& log_file) {
  published_.publish_serving(listeners, log_file);
}

void ServiceSession::started(const std::vector<Listening>& listeners,
                             const std::filesystem::path& log_file) {
  log_event_(EventId::started, name_ + " started.\n" + listener_and_log_lines(listeners, log_file));
  status_.started();
}

void ServiceSession::paused(bool paused) { status_.paused(paused); }

void ServiceSession::reloaded(const std::string& error) {
  if (!error.empty())
    log_event_(EventId::reload_failed, name_ + " kept its old settings: " + error);
  published_.publish_reload(error);
}

void ServiceSession::troubles_changed(const TroubleNews& news) {
  for (const Trouble& trouble : news.ended) {
    if (!trouble.text().is_critical) continue;
    log_event_(EventId::trouble_ended, trouble.summary());
  }
  for (const Trouble& trouble : news.begun) {
    if (!trouble.text().is_critical) continue;
    log_event_(EventId::trouble_began, trouble.summary() + ": " + trouble.detail);
  }
  published_.publish_troubles(news.current);
}

void ServiceSession::stopping(core::Duration remaining) { status_.stopping(remaining); }

void ServiceSession::stopped() {
  log_event_(EventId::stopped, name_ + " stopped.");
  status_.stopped(kSuccess);
}

}  // namespace tidepool::service
