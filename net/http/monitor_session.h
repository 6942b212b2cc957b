#pragma once

#include "net/http/request_reader.h"
#include "net/reporter.h"
#include "net/session/server_counters.h"
#include "net/session/session.h"

namespace tidepool::net {

// The read-only http listener: one request, and its response.
class MonitorSession final : public Session {
 public:
  MonitorSession(Reporter& reporter, const ServerCounters& counters)
      : reporter_(reporter), counters_(counters) {}

  void start(Intake& intake, core::Instant now) override;
  void take(std::string_view& input, const Origin& origin, Intake& intake,
            core::Instant now) override;
  void expire(Intake& intake) override;
  std::size_t unfinished_bytes() const override { return reader_.held_bytes(); }
  void drop_unfinished() override { reader_.clear(); }
  void refuse_unfinished(Intake& intake) override;

 private:
  HttpResponse response_to(const HttpRequest& request, const Origin& origin);
  void respond(HttpResponse response, Intake& intake);

  Reporter& reporter_;
  const ServerCounters& counters_;
  HttpRequestReader reader_;
};

}  // namespace tidepool::net
