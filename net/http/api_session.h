#pragma once

#include <string_view>

#include "net/http/request_reader.h"
#include "net/routing/access.h"
#include "net/session/session.h"

namespace tidepool::net {

// The api listener's HTTP/1.1. It frames requests and turns away web pages; the settings' `api`
// says what each request means.
class ApiSession final : public Session {
 public:
  explicit ApiSession(const ListenerOptions& listener);

  void take(std::string_view& input, const Origin& origin, Intake& intake,
            core::Instant now) override;
  void end_of_input(const Origin& origin, Intake& intake, core::Instant now) override;
  void expire(Intake& intake) override;
  std::size_t unfinished_bytes() const override { return reader_.held_bytes(); }
  void drop_unfinished() override { reader_.clear(); }
  void refuse_unfinished(Intake& intake) override;

 private:
  void await_the_rest(bool had_head, std::size_t had_body_bytes, Intake& intake, core::Instant now);
  void serve(const Origin& origin, Intake& intake, core::Instant now);

  // For a fault after which the next request cannot be found.
  void give_up(int status, std::string_view code, std::string_view why, Intake& intake);

  HttpRequestReader reader_;
  Access access_;
};

}  // namespace tidepool::net
