#include "net/call.h"

#include <exception>

#include "core/log.h"
#include "net/reply_format.h"

namespace tidepool::net {
namespace {

constexpr std::size_t kMostSpareCalls = 4096;

Reply report_exception(const Call& call, const char* what) {
  static log::Throttle exceptions;
  exceptions.warn("a request from {} failed: {}", *call.peer, what);
  return Reply::failed(what);
}

Reply reply_to(const Call& call, const std::stop_token& stop) {
  try {
    return call.route->handler({call.argument, *call.peer, stop, *call.app, call.sent_as_data});
  } catch (const std::exception& error) {
    return report_exception(call, error.what());
  } catch (...) {
    return report_exception(call, "the handler threw something that is not a std::exception");
  }
}

}  // namespace

core::Outcome Call::run(const std::stop_token& stop) noexcept {
  if (!route->handler) {
    reply.swap(argument);
    return core::Outcome::ok;
  }
  const Reply result = reply_to(*this, stop);
  append_reply(reply, result, crlf);
  switch (result.status) {
    case Reply::Status::ok:
    case Reply::Status::data:
      return core::Outcome::ok;
    case Reply::Status::interrupted:
      return core::Outcome::interrupted;
    default:
      return core::Outcome::failed;
  }
}

void Call::append_answer(std::string& wire) const {
  if (interruption) {
    const bool stopping = interruption == core::Interruption::stopping;
    return append_error(wire, "interrupted",
                        stopping ? "the server stopped" : "it ran for longer than max_run_ms",
                        crlf);
  }
  switch (outcome) {
    case core::Outcome::busy:
      return append_error(wire, "busy", "the queue is full", crlf);
    case core::Outcome::timeout:
      return append_error(wire, "timeout", "it waited for longer than max_wait_ms", crlf);
    case core::Outcome::unavailable:
      return append_error(wire, "unavailable", "the server is stopping", crlf);
    default:
      wire += reply;
  }
}

Call& CallStock::take(const std::shared_ptr<const ServerSettings>& settings) {
  if (spare_.empty()) spare_.emplace_back(std::make_unique<Call>())->settings = settings;
  Call& call = *spare_.back().release();
  spare_.pop_back();
  return call;
}

void CallStock::give_back(Call& call, const std::shared_ptr<const ServerSettings>& current) {
  std::unique_ptr<Call> owned(&call);
  if (call.settings != current || spare_.size() == kMostSpareCalls) return;
  recycle(call.argument);
  recycle(call.reply);
  call.outcome = core::Outcome::ok;
  call.abandoned = false;
  call.interruption.reset();
  call.next = nullptr;
  spare_.push_back(std::move(owned));
}

}  // namespace tidepool::net
