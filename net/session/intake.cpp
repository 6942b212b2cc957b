#include "net/session/intake.h"

namespace tidepool::net {
namespace {

constexpr std::size_t kLargestCopiedText = 64 << 10;
constexpr std::size_t kPacketOverhead = 2 * sizeof(RequestPacket);

}  // namespace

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
  refuse(encoding, "busy", "the server holds max_buffered_bytes already");
}

void Intake::flush() {
  if (draft_.entries.empty()) return;
  // A copy has no spare capacity, and leaves the draft's for the next packet.
  RequestList requests{draft_.entries};
  if (draft_.text.size() > kLargestCopiedText) {
    requests.text.swap(draft_.text);
  } else {
    requests.text = draft_.text;
  }
  draft_.entries.clear();
  draft_.text.clear();
  pipeline_.add_requests(std::move(requests), conditions_.settings);
  taken_.bytes += kPacketOverhead;
}

// For a request that is large, or comes during a stop.
bool Intake::refuses(const Route& route, const ReplyEncoding& encoding) {
  if (conditions_.stopping_since) {
    route.pool->count_unrun(core::Outcome::unavailable, 1);
    refuse(encoding, "unavailable", "the server is stopping");
    return true;
  }
  if (pressure_ != flow::Pressure::over_all) return false;
  route.pool->count_unrun(core::Outcome::busy, 1);
  refuse_for_memory(encoding);
  return true;
}

void Intake::change_route(const Route& route) {
  if (last_route_ && (last_route_->pool != route.pool || last_route_->gate != route.gate)) flush();
  last_route_ = &route;
}

}  // namespace tidepool::net
