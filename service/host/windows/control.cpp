#include "service/host/windows/control.h"

#include <iostream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "config/config.h"
#include "core/os/handle_win32.h"
#include "core/time.h"
#include "service/host/banner.h"
#include "service/host/windows/published_state.h"
#include "service/host/windows/system.h"
#include "service/monitoring/status_table.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;

const char* state_name(DWORD state) {
  constexpr const char* kNames[] = {"unknown", "stopped",  "starting", "stopping",
                                    "running", "resuming", "pausing",  "paused"};
  return kNames[state <= SERVICE_PAUSED ? state : 0];
}

void print_state(const std::string& name, DWORD state) {
  std::cout << name << ": " << state_name(state) << '\n';
}

void send_control(const InstalledService& service, DWORD code, const std::string& verb) {
  const std::string& name = service.launch().name;
  if (service.settle().dwCurrentState == SERVICE_STOPPED) {
    throw std::runtime_error("cannot " + verb + ' ' + name + ": it is not running; start it first");
  }
  if (const DWORD error = service.control(code)) fail("cannot " + verb + ' ' + name, error);
}

// Why Windows could not get as far as running our code.
std::string launch_advice(const InstalledService& service, DWORD error) {
  const std::string program = core::to_utf8(service.launch().program);
  switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
      return program + " has gone; put it back, or uninstall and install again";
    case ERROR_ACCESS_DENIED:
      return service.account() + " may not run " + program + "; move it to Program Files";
    case ERROR_SERVICE_LOGON_FAILED:
      return service.account() + " cannot log on; install again with --password-stdin";
    case ERROR_SERVICE_DISABLED:
      return "it is disabled; enable it in the Services window";
    default:
      return std::system_category().message(static_cast<int>(error));
  }
}

[[noreturn]] void explain_failed_start(const InstalledService& service, DWORD launch_error) {
  const std::string prefix = service.launch().name + " did not start: ";
  const SERVICE_STATUS_PROCESS status = service.status();
  const std::string cause = PublishedState(service.launch().name).error();
  // A quick failure can look like a timeout, but any other launch error means that our code did not
  // run, and that its published state is old.
  const bool ran = launch_error == NO_ERROR || launch_error == ERROR_SERVICE_REQUEST_TIMEOUT;
  if (!ran || cause.empty()) {
    throw std::runtime_error(
        prefix + launch_advice(service, launch_error ? launch_error : status.dwWin32ExitCode));
  }
  if (status.dwServiceSpecificExitCode == kBadInput) throw config::Error(prefix + cause);
  throw std::runtime_error(prefix + cause);
}

// An HTTP listener needs neither the token nor the config, which most users may not read.
std::optional<std::string> stats_of(const InstalledService& service, const Program& program) {
  config::Settings known;
  known.listeners.clear();
  for (const auto& [protocol, address, ports, tls] :
       PublishedState(service.launch().name).listeners()) {
    if (protocol != net::Protocol::http) continue;
    known.listeners.push_back({protocol, address.text(), ports});
    if (tls) known.listeners.back().tls.emplace();
  }
  if (auto stats = fetch_stats(known)) return stats;
  try {
    return fetch_stats(config::load(service.config(), program.verb_names()));
  } catch (const config::Error&) {
    return std::nullopt;
  }
}

// What `status --json` prints when no listener answers STATS.
std::string published_json(const std::string& name, DWORD state, const std::string& troubles,
                           const std::string& error) {
  using Json = nlohmann::ordered_json;
  const Json json = {
      {"name", name},
      {"state", state_name(state)},
      {"troubles", troubles.empty() ? Json::array() : Json::parse(troubles).at("troubles")},
      {"last_error", error.empty() ? Json() : Json(error)}};
  return json.dump() + '\n';
}

}  // namespace

void start(const std::string& name, const Program& program) {
  const InstalledService service(name, SERVICE_START);
  DWORD state = service.settle().dwCurrentState;
  if (state == SERVICE_STOPPED) {
    const DWORD error = service.start();
    state = service.settle().dwCurrentState;
    if (state == SERVICE_STOPPED) explain_failed_start(service, error);
  }
  print_state(name, state);
  const PublishedState published(name);
  std::cout << banner(program, published.listeners(), published.log_file(), /*netcat=*/false);
}

void stop_and_wait(const InstalledService& service) {
  const SERVICE_STATUS_PROCESS status = service.settle();
  if (status.dwCurrentState == SERVICE_STOPPED) {
    // Windows may have queued a restart after a failure, which this makes end at once.
    return PublishedState(service.launch().name).set_meant_to_be_stopped(true);
  }
  const os::Handle process(OpenProcess(SYNCHRONIZE, FALSE, status.dwProcessId));
  const DWORD error = service.control(SERVICE_CONTROL_STOP);
  if (service.settle().dwCurrentState != SERVICE_STOPPED) {
    fail("cannot stop " + service.launch().name, error ? error : ERROR_SERVICE_ALREADY_RUNNING);
  }
  if (process) WaitForSingleObject(process.get(), 10'000);
}

void stop(const std::string& name) {
  stop_and_wait(InstalledService(name, SERVICE_STOP));
  print_state(name, SERVICE_STOPPED);
}

void set_paused(const std::string& name, bool pause) {
  const InstalledService service(name, SERVICE_PAUSE_CONTINUE);
  send_control(service, pause ? SERVICE_CONTROL_PAUSE : SERVICE_CONTROL_CONTINUE,
               pause ? "pause" : "resume");
  const DWORD state = service.settle().dwCurrentState;
  if (state != (pause ? SERVICE_PAUSED : SERVICE_RUNNING)) {
    throw std::runtime_error(name + " is " + state_name(state) + " instead");
  }
  print_state(name, state);
}

void reload(const std::string& name) {
  const InstalledService service(name, SERVICE_PAUSE_CONTINUE);  // PARAMCHANGE's right too.
  const PublishedState published(name);
  const std::uint32_t before = published.reloads();
  send_control(service, SERVICE_CONTROL_PARAMCHANGE, "reload");
  for (const auto deadline = core::Clock::now() + 30s; published.reloads() == before; Sleep(25)) {
    if (core::Clock::now() < deadline && service.status().dwCurrentState != SERVICE_STOPPED)
      continue;
    throw std::runtime_error(name + " did not say whether it reloaded; see its log");
  }
  if (const std::string error = published.error(); !error.empty()) {
    throw config::Error(name + " kept its old settings: " + error);
  }
  std::cout << name << ": reloaded\n";
}

void show_status(const ServiceCommand& command, const Program& program) {
  const std::string& name = command.name;
  const InstalledService service(name, 0);
  const SERVICE_STATUS_PROCESS status = service.status();
  const DWORD state = status.dwCurrentState;
  const bool is_up = state == SERVICE_RUNNING || state == SERVICE_PAUSED;
  const PublishedState published(name);
  if (!command.json) {
    print_state(name, state);
    std::cout << "account: " << service.account() << "\nconfig: " << core::to_utf8(service.config())
              << '\n';
    if (is_up) {
      std::cout << "process: " << status.dwProcessId << '\n'
                << listener_and_log_lines(published.listeners(), published.log_file());
    }
  }
  if (const auto stats = is_up ? stats_of(service, program) : std::nullopt) {
    return print_status(command, *stats, /*with_heading=*/false);
  }

  const std::string troubles = is_up ? published.troubles() : "", error = published.error();
  if (command.json) {
    std::cout << published_json(name, state, troubles, error);
  } else {
    if (!troubles.empty()) std::cout << troubles_text(troubles);
    if (is_up) std::cout << "pools: not shown, since no listener answers this user\n";
    if (!error.empty()) std::cout << "last error: " << error << '\n';
  }
  if (!command.check) return;
  if (!is_up) throw std::runtime_error(name + " is " + state_name(state));
  if (troubles.empty()) throw std::runtime_error(name + " does not tell its troubles; see its log");
  if (has_critical_trouble(troubles)) throw std::runtime_error("a trouble is critical");
}

std::string command_for(const Program& program, const std::string& verb, const std::string& name) {
  return program.name + ' ' + verb + (name == program.name ? "" : " --name \"" + name + '"');
}

}  // namespace tidepool::service
