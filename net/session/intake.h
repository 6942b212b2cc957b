#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "net/flow/flow.h"
#include "net/routing/router.h"
#include "net/session/pipeline.h"

namespace tidepool::net {

// What an I/O thread serves under, until a reload or a stop changes it.
struct Conditions {
  std::shared_ptr<const ServerSettings> settings = std::make_shared<ServerSettings>();
  std::optional<core::Instant> stopping_since;
};

// Where a session puts what it finds in its input, whatever the protocol. It gathers requests into
// packets, and refuses those that the server cannot take now.
class Intake {
 public:
  // `draft` is space that the thread's intakes use in turn.
  Intake(Pipeline& pipeline, RequestList& draft, const Conditions& conditions, flow::Room room,
         flow::Pressure pressure)
      : pipeline_(pipeline),
        draft_(draft),
        conditions_(conditions),
        room_(room),
        pressure_(pressure) {
    draft_.entries.clear();
    draft_.text.clear();
  }

  const ServerSettings& settings() const { return *conditions_.settings; }

  // False after any reply too, since making one can take long.
  bool has_room() const { return taken_.requests < room_.requests && taken_.bytes < room_.bytes; }

  // The route is one of the settings'. A request without an encoding is never refused.
  void add_request(const Routed& request, const ReplyEncoding* encoding) {
    const std::size_t size = request.params.size() + request.argument.size();
    const bool in_doubt = conditions_.stopping_since || size > flow::kSmallAllowance;
    if (in_doubt && encoding && refuses(*request.route, size, *encoding)) return;
    if (request.route != last_route_ || request.key != draft_.key) {
      if (request.route->waiting_handler) return add_waiting(request, *encoding);
      change_route(request);
    }
    if (!request.params.empty()) draft_.text += request.params;
    draft_.text += request.argument;
    draft_.entries.push_back(
        {request.route, encoding, static_cast<std::uint32_t>(draft_.text.size()),
         static_cast<std::uint32_t>(request.params.size()) & 0x7fffffffU, request.sent_as_data});
    ++taken_.requests;
    taken_.bytes += size + sizeof(RequestList::Entry);
  }

  // For a protocol's own use; a route's waiting handler comes here through add_request().
  void add_waiting(WaitingRequest::Start start, std::size_t bytes, bool starts_when_due);

  // Why the server takes no request of this size now, if so.
  std::optional<Refusal> refusal_of(std::size_t size) const;

  void add_reply(std::string_view wire);
  void refuse(const ReplyEncoding& encoding, std::string_view code, std::string_view why);
  void refuse_for_memory(const ReplyEncoding& encoding);

  // Gives the requests gathered so far to the pipeline.
  void flush();

 private:
  bool refuses(const Route& route, std::size_t size, const ReplyEncoding& encoding);
  void change_route(const Routed& request);
  void add_waiting(const Routed& request, const ReplyEncoding& encoding);

  Pipeline& pipeline_;
  RequestList& draft_;
  const Conditions& conditions_;
  flow::Room room_;
  const flow::Pressure pressure_;
  flow::Room taken_;
  const Route* last_route_ = nullptr;
};

}  // namespace tidepool::net
