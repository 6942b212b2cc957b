#pragma once

#include <memory>
#include <string>
#include <vector>

#include "net/echo/echo_session.h"
#include "net/http/http_session.h"
#include "net/http/response.h"
#include "net/session/connection_set.h"
#include "net/session/inbox.h"
#include "net/work/work_session.h"
#include "tests/net/fake_transport.h"
#include "tests/net/manual_pool.h"

namespace tidepool::net {

// So that responses from different seconds can be compared.
inline std::string without_dates(std::string wire) {
  for (std::size_t at = 0; (at = wire.find("\r\nDate: ")) != std::string::npos;) {
    wire.erase(at, wire.find('\r', at + 1) - at);
  }
  return wire;
}

// The connections of one I/O thread, with no thread, socket or real clock.
class ManualServer final : private Reporter {
  Inbox inbox_{[] {}};

 public:
  ManualServer() {
    settings.echo.pool = pool;
    settings.commands.push_back(
        {"ECHO",
         "<text>",
         {[](const Request& request) { return Reply::ok(std::string(request.argument)); }, pool}});
    reload();
  }

  void reload() {
    budget.set_limit(settings.limits.max_buffered_bytes);
    connections.configure(std::make_shared<const ServerSettings>(settings), {});
  }

  std::shared_ptr<FakeTransport> connect(Protocol protocol, const std::string& address = "::1") {
    const auto listener = std::make_shared<const ListenerOptions>(
        ListenerOptions{.protocol = protocol, .address = address, .log_requests = logs_requests});
    auto transport = std::make_shared<FakeTransport>();
    Arrival arrival{Role::client, {.listener = listener}, transport};
    Reporter& reporter = *this;
    if (protocol == Protocol::http) {
      arrival.role = Role::monitor;
      arrival.session = std::make_unique<HttpSession>(*listener, reporter, counters);
    } else if (protocol == Protocol::api) {
      arrival.session = std::make_unique<HttpSession>(*listener);
    } else if (protocol == Protocol::echo) {
      arrival.session = std::make_unique<EchoSession>();
    } else {
      arrival.session = std::make_unique<WorkSession>(*listener, reporter, counters, host_name_);
    }
    if (arrival.role == Role::client) counters.open_connection(1'000'000);
    connections.add(std::move(arrival));
    return transport;
  }

  bool has_results() {
    const bool is_empty = inbox_.may_sleep();
    inbox_.woke();
    return !is_empty;
  }

  void deliver_results() {
    std::vector<core::Result> results;
    inbox_.collect(results);
    connections.deliver(results);
    connections.sweep();
  }

  // Runs all that the pool has, and all that this leads to, while the clock stands still.
  void run_pool() {
    while (!pool->is_idle() || has_results()) {
      for (std::size_t worker = 0; worker < ManualPool::kWorkers; ++worker) pool->step(worker);
      deliver_results();
    }
  }

  void pass(core::Duration time) {
    const core::Instant end = now + time;
    while (connections.next_alarm() <= end) {
      now = std::max(now, connections.next_alarm());
      connections.ring_alarms();
    }
    now = std::max(now, end);
  }

  core::Instant now = core::Instant() + std::chrono::hours(1);
  bool logs_requests = false;
  int reports = 0;  // Each takes a millisecond.
  const std::shared_ptr<ManualPool> pool = std::make_shared<ManualPool>(now);
  ServerSettings settings;
  MemoryBudget budget;
  ServerCounters counters{budget};
  ConnectionSet connections{inbox_, budget, counters, {.now = [this] { return now; }}};

 private:
  std::string stats_json(const ServerStats& /*server*/) override {
    ++reports;
    now += std::chrono::milliseconds(1);
    return "{}";
  }

  HttpResponse http_get(std::string_view path, const ServerStats& /*server*/) override {
    return plain_response(200, path);
  }

  std::string agent_line(const ServerStats& /*server*/) override { return {}; }

  const std::string host_name_ = "host";
};

}  // namespace tidepool::net
