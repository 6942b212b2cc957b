#include "net/session/request_packet.h"

#include <algorithm>
#include <exception>

#include "core/log.h"

namespace tidepool::net {
namespace {

// A packet is in another core's cache. Read at once, its lines arrive side by side, and not each
// when its request's turn comes.
void fetch(const void* start, std::size_t size) {
  constexpr std::size_t kCacheLine = 64, kMost = 4096;
  const auto* const bytes = static_cast<const volatile char*>(start);
  for (std::size_t at = 0; at < std::min(size, kMost); at += kCacheLine) {
    [[maybe_unused]] const char byte = bytes[at];
  }
}

core::Outcome outcome_of(Reply::Status status) {
  if (status == Reply::Status::ok || status == Reply::Status::data) return core::Outcome::ok;
  return status == Reply::Status::interrupted ? core::Outcome::interrupted : core::Outcome::failed;
}

core::Outcome fail(const RequestList::Kind& kind, std::string_view peer, const char* what,
                   core::Progress& progress) {
  static log::Throttle exceptions;
  exceptions.warn("a request from {} failed: {}", peer, what);
  kind.encoding->write(Reply::failed(what), kind.route->content_type, progress);
  return core::Outcome::failed;
}

std::pair<std::string_view, std::string_view> code_and_reason(core::Fate fate) {
  switch (fate) {
    case core::Fate::queue_full:
      return {"busy", "the queue is full"};
    case core::Fate::waited_too_long:
      return {"timeout", "it waited for longer than max_wait_ms"};
    case core::Fate::ran_too_long:
      return {"interrupted", "it ran for longer than max_run_ms"};
    case core::Fate::stopped_running:
      return {"interrupted", "the server stopped"};
    case core::Fate::client_left:  // Its client is there to read this, so its ticket took it back.
      return {"interrupted", "it was cancelled"};
    default:
      return {"unavailable", "the server is stopping"};
  }
}

}  // namespace

RequestPacket::RequestPacket(RequestList requests, std::shared_ptr<const ServerSettings> settings,
                             const Sender& sender, std::uint64_t first_number)
    : requests_(std::move(requests)),
      settings_(std::move(settings)),
      sender_(sender),
      first_number_(first_number) {
  gate = requests_.route().gate.get();
  lossless = !requests_.kinds.front().encoding;
}

void RequestPacket::issue_tickets() {
  const TicketOffice& office = requests_.route().ticket_office;
  if (!office) return;
  const std::string_view caller = requests_.key ? requests_.key->name : std::string_view();
  tickets_.reserve(size());
  for (std::size_t index = 0; index < size(); ++index) {
    tickets_.push_back(office({sender_.peer, caller, pool(), {this, index, 1}}));
  }
}

std::size_t RequestPacket::bytes() const {
  return sizeof *this + requests_.kinds.capacity() * sizeof(RequestList::Kind) +
         requests_.entries.capacity() * sizeof(RequestList::Entry) + requests_.text.capacity() +
         tickets_.size() * Ticket::kBytes;
}

void RequestPacket::run(std::size_t first, std::size_t count, const std::stop_token& stop,
                        core::Progress& progress) noexcept {
  const RequestList::Entry* const entries = &requests_.entries[first];
  fetch(entries, count * sizeof *entries);
  fetch(requests_.text.data() + entries->begin, entries[count - 1].begin - entries->begin);

  Request request{.peer = sender_.peer, .stop = stop, .app = settings_->app};
  if (requests_.key) request.caller = requests_.key->name;
  for (std::size_t index = first; index < first + count; ++index) {
    if (!progress.finish(run_one(index, request, progress))) return;
  }
}

core::Outcome RequestPacket::run_one(std::size_t index, Request& request,
                                     core::Progress& progress) const {
  const RequestList::Entry& entry = requests_.entries[index];
  const RequestList::Kind& kind = requests_.kinds[entry.kind];
  request.argument = {requests_.text.data() + entry.begin, entry.size};
  request.params = {request.argument.data() - kind.params_size, kind.params_size};
  request.sent_as_data = kind.sent_as_data;
  if (!kind.encoding) {
    std::ranges::copy(request.argument, progress.reply_space(request.argument.size()));
    return core::Outcome::ok;
  }
  try {
    const Reply reply =
        tickets_.empty() ? kind.route->handler(request) : tickets_[index]->run(request);
    kind.encoding->write(reply, kind.route->content_type, progress);
    return outcome_of(reply.status);
  } catch (const std::exception& error) {
    return fail(kind, request.peer, error.what(), progress);
  } catch (...) {
    return fail(kind, request.peer, "the handler threw something that is not a std::exception",
                progress);
  }
}

// It looks at the budget itself, since a connection hears of a change only at its next turn.
std::size_t RequestPacket::startable() const noexcept {
  const flow::Permit permit = sender_.permit;
  if (permit == flow::Permit::none || sink->is_backed_up()) return 0;
  if (permit == flow::Permit::all && sender_.budget.pressure() == flow::Pressure::low)
    return size();
  const std::uint64_t end = sender_.next_due + 1;
  return static_cast<std::size_t>(end - std::min(end, first_number_));
}

bool RequestPacket::yields_to(core::Fate interruption) const noexcept {
  const bool keeps_own_time = requests_.route().keeps_own_time;
  return !lossless && (interruption != core::Fate::ran_too_long || !keeps_own_time);
}

std::string RequestPacket::errors(std::size_t first, std::size_t count, core::Fate fate) const {
  const auto [code, why] = code_and_reason(fate);
  std::string wire;
  for (std::size_t index = first; index < first + count; ++index) {
    if (!tickets_.empty()) tickets_[index]->refused(why);
    requests_.kinds[requests_.entries[index].kind].encoding->append_error(wire, code, why);
  }
  return wire;
}

}  // namespace tidepool::net
