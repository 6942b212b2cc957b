#include "net/session/intake.h"

namespace tidepool::net {
namespace {

constexpr std::size_t kLargestCopiedText = 64 << 10;
constexpr std::size_t kPacketOverhead = 2 * sizeof(RequestPacket);
constexpr const char* kNoMemory = "the server holds max_buffered_bytes already";

}  // namespace

void Intake::add_request(const Routed& request, const ReplyEncoding* encoding) {
  const std::size_t size = request.params.size() + request.argument.size();
  if (encoding && refuses(*request.route, size, *encoding)) return;
  if (encoding && request.route->waiting_handler) return add_waiting(request, *encoding);
  if (!shares_packet(request)) flush();
  draft_.key = request.key;

  const auto narrow = [](std::size_t number) { return static_cast<std::uint32_t>(number); };
  const RequestList::Kind kind{request.route, encoding, narrow(request.params.size()),
                               request.sent_as_data};
  if (draft_.kinds.empty() || draft_.kinds.back() != kind) {
    draft_.kinds.push_back(kind);
    taken_.bytes += sizeof kind;
  }
  draft_.text += request.params;
  draft_.entries.push_back({narrow(draft_.text.size()), narrow(request.argument.size()),
                            narrow(draft_.kinds.size() - 1)});
  draft_.text += request.argument;
  count(1, size + (request.route->ticket_office ? Ticket::kBytes : 0));
}

void Intake::add_reply(std::string_view wire) {
  flush();
  pipeline_.add_reply(wire);
  room_ = {};
}

void Intake::refuse(const ReplyEncoding& encoding, std::string_view code, std::string_view why) {
  std::string wire;
  encoding.append_error(wire, code, why);
  add_reply(wire);
}

void Intake::refuse_for_memory(const ReplyEncoding& encoding) {
  refuse(encoding, "busy", kNoMemory);
}

void Intake::flush() {
  if (draft_.entries.empty()) return;
  // A copy has no spare capacity, and leaves the draft's for the next packet.
  RequestList requests{.kinds = draft_.kinds, .entries = draft_.entries, .key = draft_.key};
  if (draft_.text.size() > kLargestCopiedText) {
    requests.text.swap(draft_.text);
  } else {
    requests.text = draft_.text;
  }
  draft_.clear();
  pipeline_.add_requests(std::move(requests), conditions_.settings);
  taken_.bytes += kPacketOverhead;
}

std::optional<Refusal> Intake::refusal_of(std::size_t size) const {
  if (conditions_.stopping_since) return Refusal{"unavailable", "the server is stopping"};
  if (size <= flow::kSmallAllowance || pressure_ != flow::Pressure::over_all) return std::nullopt;
  return Refusal{"busy", kNoMemory};
}

bool Intake::refuses(const Route& route, std::size_t size, const ReplyEncoding& encoding) {
  const auto refusal = refusal_of(size);
  if (!refusal) return false;
  const auto outcome = refusal->code == "busy" ? core::Outcome::busy : core::Outcome::unavailable;
  if (route.pool) route.pool->count_unrun(outcome, 1);
  refuse(encoding, refusal->code, refusal->why);
  return true;
}

bool Intake::shares_packet(const Routed& request) const {
  if (draft_.kinds.empty()) return false;
  const Route& route = draft_.route();
  return route.pool == request.route->pool && route.gate == request.route->gate &&
         draft_.key == request.key;
}

void Intake::count(std::size_t requests, std::size_t bytes) {
  taken_.requests += requests;
  taken_.bytes += bytes + requests * sizeof(RequestList::Entry);
}

void Intake::add_waiting(WaitingRequest::Start start, std::size_t bytes, bool starts_when_due) {
  flush();
  auto request = std::make_shared<WaitingRequest>(std::move(start), bytes + kPacketOverhead);
  ++taken_.requests;
  taken_.bytes += request->bytes();
  pipeline_.add_waiting(std::move(request), starts_when_due);
}

void Intake::add_waiting(const Routed& request, const ReplyEncoding& encoding) {
  const auto answer_to = [&encoding, type = request.route->content_type](
                             const std::shared_ptr<WaitingRequest>& waiting) {
    const auto send = [&encoding, type, waiting](const Answer::Content& content) {
      std::string wire;
      if (const auto* refusal = std::get_if<Refusal>(&content)) {
        encoding.append_error(wire, refusal->code, refusal->why);
      } else {
        encoding.append(wire, std::get<Reply>(content), type);
      }
      waiting->reply(std::move(wire));
    };
    return Answer(send, waiting->stop_token());
  };
  auto start = [answer_to, request, &peer = pipeline_.peer(), settings = conditions_.settings,
                argument = std::string(request.argument), params = std::string(request.params)](
                   const std::shared_ptr<WaitingRequest>& waiting) {
    const std::string_view caller = request.key ? request.key->name : std::string_view();
    request.route->waiting_handler({argument, peer, waiting->stop_token(), settings->app,
                                    request.sent_as_data, params, caller},
                                   answer_to(waiting));
  };
  add_waiting(std::move(start), request.argument.size() + request.params.size(),
              request.route->starts_when_due);
}

}  // namespace tidepool::net
