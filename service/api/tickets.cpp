#include "service/api/tickets.h"

#include "core/text.h"
#include "net/secret.h"

namespace tidepool::service {

std::string Tickets::issue(std::string run, net::Principal holder, core::Instant now) {
  std::string ticket = net::new_secret();
  const os::Lock lock(mutex_);
  if (issued_.size() == kMost) {
    grants_.erase(issued_.front());
    issued_.pop_front();
  }
  issued_.push_back(net::sha256(ticket));
  grants_.emplace(issued_.back(), Grant{std::move(run), std::move(holder), now + kLife});
  return ticket;
}

std::optional<net::Principal> Tickets::redeem(std::string_view ticket, std::string_view run,
                                              core::Instant now) {
  const os::Lock lock(mutex_);
  const auto used = grants_.extract(net::sha256(ticket));
  if (!used || now > used.mapped().expires || !core::equal_ignoring_case(run, used.mapped().run)) {
    return std::nullopt;
  }
  return std::move(used.mapped().holder);
}

}  // namespace tidepool::service
