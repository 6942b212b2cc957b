#include "net/session/intake.h"

namespace tidepool::net {
namespace {

constexpr std::size_t kLargestCopiedText = 64 << 10;
constexpr std::size_t kPacketOverhead = 2 * sizeof(RequestPacket);

}  // namespace

void Intake::add_request(const Routed& request, const ReplyEncoding* encoding) {
  const std::size_t size = request.argument.size();
  if (const auto refusal = encoding ? refusal_of(size) : std::nullopt) {
    request.route->pool->count_unrun(meaning_of(refusal->code).counted_as, 1);
    return add_reply(encoding->encode(*refusal));
  }
  if (!shares_packet(request)) flush();
  draft_.key = request.key;

  const auto narrow = [](std::size_t number) { return static_cast<std::uint32_t>(number); };
  const RequestList::Kind kind{request.route, encoding, request.sent_as_data};
  if (draft_.kinds.empty() || draft_.kinds.back() != kind) {
    draft_.kinds.push_back(kind);
    taken_.bytes += sizeof kind;
  }
  draft_.entries.push_back({narrow(draft_.text.size()), narrow(request.argument.size()),
                            narrow(draft_.kinds.size() - 1)});
  draft_.text += request.argument;
  count(1, size);
}

void Intake::add_deferred(Deferred request, const ReplyEncoding& encoding) {
  if (const auto refusal = refusal_of(request.bytes)) {
    if (request.refused) request.refused(refusal->code);
    return add_reply(encoding.encode(*refusal));
  }
  flush();
  ++taken_.requests;
  taken_.bytes += pipeline_.add_deferred(std::move(request), encoding);
}

void Intake::add_reply(std::string_view wire) {
  flush();
  pipeline_.add_reply(wire);
  room_ = {};
}

void Intake::log_next(std::string description, core::Instant began) {
  flush();
  pipeline_.log_next(std::move(description), began);
}

std::function<void()> Intake::pause_input() {
  room_ = {};
  return pipeline_.pause_input();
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

std::optional<Error> Intake::refusal_of(std::size_t size) const {
  if (conditions_.stopping_since) return Error{ErrorCode::unavailable, "the server is stopping"};
  if (size <= flow::kSmallAllowance || pressure_ != flow::Pressure::over_all) return std::nullopt;
  return memory_is_full();
}

bool Intake::shares_packet(const Routed& request) const {
  return !draft_.kinds.empty() && draft_.route().pool == request.route->pool &&
         draft_.key == request.key;
}

void Intake::count(std::size_t requests, std::size_t bytes) {
  taken_.requests += requests;
  taken_.bytes += bytes + requests * sizeof(RequestList::Entry);
}

}  // namespace tidepool::net
