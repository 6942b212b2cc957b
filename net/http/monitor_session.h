#pragma once

#include <optional>

#include "net/http/http.h"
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
  std::size_t unfinished_bytes() const override { return reader_ ? reader_->bytes_fed() : 0; }
  void drop_unfinished() override { reader_.reset(); }
  void refuse_unfinished(Intake& intake) override;

 private:
  HttpResponse response_to(const HttpRequest& request, const Origin& origin);
  void respond(const HttpResponse& response, Intake& intake);

  Reporter& reporter_;
  const ServerCounters& counters_;
  std::optional<HttpRequestReader> reader_{std::in_place};
};

}  // namespace tidepool::net
