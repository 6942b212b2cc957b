#pragma once

#include <string>
#include <string_view>

#include "net/reporter.h"
#include "net/routing/access.h"
#include "net/session/server_counters.h"
#include "net/session/session.h"
#include "net/work/request_parser.h"

namespace tidepool::net {

// The work protocol: a line or a frame for each request.
class WorkSession final : public Session {
 public:
  // All but the listener must outlive it.
  WorkSession(const ListenerOptions& listener, Reporter& reporter, const ServerCounters& counters,
              const std::string& host_name)
      : reporter_(reporter), counters_(counters), host_name_(host_name), access_(listener) {}

  void take(std::string_view& input, const Origin& origin, Intake& intake,
            core::Instant now) override;
  void end_of_input(const Origin& origin, Intake& intake, core::Instant now) override;
  std::size_t unfinished_bytes() const override { return parser_.buffered(); }
  void drop_unfinished() override { parser_.abandon(); }
  void refuse_unfinished(const Origin& origin, Intake& intake, core::Instant now) override;
  void reconfigure(const ServerSettings& settings) override { access_.follow(settings); }

 private:
  class Dispatch;

  Reporter& reporter_;
  const ServerCounters& counters_;
  const std::string& host_name_;
  RequestParser parser_;
  Access access_;
  int wrong_tokens_ = 0;
};

}  // namespace tidepool::net
