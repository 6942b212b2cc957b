#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "net/http/body_reader.h"
#include "net/http/exchange.h"
#include "net/http/request_reader.h"
#include "net/reporter.h"
#include "net/routing/access.h"
#include "net/session/server_counters.h"
#include "net/session/session.h"

namespace tidepool::net {

// HTTP/1.1. It frames requests and keeps their deadlines. A table of routes decides on each head,
// and either answers it or takes its body.
class HttpSession final : public Session {
 public:
  // For the api listener, whose routes are the settings'.
  explicit HttpSession(const ListenerOptions& listener);

  // For the monitoring listener: one request, which the reporter answers.
  HttpSession(const ListenerOptions& listener, Reporter& reporter, const ServerCounters& counters);

  void start(Intake& intake, core::Instant now) override;
  void reconfigure(const ServerSettings& settings) override { access_.follow(settings); }
  void take(std::string_view& input, const Origin& origin, Intake& intake,
            core::Instant now) override;
  void end_of_input(const Origin& origin, Intake& intake, core::Instant now) override;
  void expire(const Origin& origin, Intake& intake, core::Instant now) override;
  std::size_t unfinished_bytes() const override;
  void drop_unfinished() override;
  void refuse_unfinished(const Origin& origin, Intake& intake, core::Instant now) override;

 private:
  struct Context {
    const Origin& origin;
    Intake& intake;
    core::Instant now;
  };

  bool is_monitor() const { return !monitor_routes_.empty(); }
  Exchange exchange(const Context& context, bool closes);

  void take_head(std::string_view& input, const Context& context);
  void decide(const Context& context, bool has_more_input);
  void take_body(std::string_view& input, const Context& context);
  void end_request(const Context& context);

  // For a fault after which the next request cannot be found.
  void give_up(const Error& error, const Context& context);

  std::vector<HttpRoute> monitor_routes_;
  Access access_;
  HttpRequestReader head_;
  std::optional<HttpBodyReader> body_;  // From the end of the head on.
  std::uint64_t body_bytes_ = 0;
  Exchange::Progress progress_;  // Without a sink, it has been answered and its body is skipped.
};

}  // namespace tidepool::net
