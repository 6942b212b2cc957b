#include "net/session/request_packet.h"

#include <algorithm>
#include <exception>

#include "core/log.h"

namespace tidepool::net {
namespace {

// A packet is in another core's cache. Read at once, its lines arrive side by side, and not each
// when its request's turn comes.
void prefetch(const void* start, std::size_t size) {
  constexpr std::size_t kCacheLine = 64, kMost = 4096;
  const auto* const bytes = static_cast<const volatile char*>(start);
  for (std::size_t at = 0; at < std::min(size, kMost); at += kCacheLine) {
    [[maybe_unused]] const char byte = bytes[at];
  }
}

core::Outcome fail(const RequestList::Kind& kind, std::string_view peer, const char* what,
                   core::Progress& progress) {
  static log::Throttle exceptions;
  exceptions.warn("a request from {} failed: {}", peer, what);
  kind.encoding->write(Reply::failed(what), progress);
  return core::Outcome::failed;
}

}  // namespace

RequestPacket::RequestPacket(RequestList requests, std::shared_ptr<const ServerSettings> settings,
                             const Sender& sender, std::uint64_t first_number)
    : requests_(std::move(requests)),
      settings_(std::move(settings)),
      sender_(sender),
      first_number_(first_number) {
  lossless = !requests_.kinds.front().encoding;
}

std::size_t RequestPacket::bytes() const {
  return sizeof *this + requests_.kinds.capacity() * sizeof(RequestList::Kind) +
         requests_.entries.capacity() * sizeof(RequestList::Entry) + requests_.text.capacity();
}

void RequestPacket::run(std::size_t first, std::size_t count, const std::stop_token& stop,
                        core::Progress& progress) noexcept {
  const RequestList::Entry* const entries = &requests_.entries[first];
  prefetch(entries, count * sizeof *entries);
  prefetch(requests_.text.data() + entries->begin, entries[count - 1].begin - entries->begin);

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
  request.sent_as_data = kind.sent_as_data;
  if (!kind.encoding) {
    std::ranges::copy(request.argument, progress.reply_space(request.argument.size()));
    return core::Outcome::ok;
  }
  try {
    const Reply reply = kind.route->handler(request);
    kind.encoding->write(reply, progress);
    const auto code = error_in(reply);
    if (code == ErrorCode::bad_request) progress.excuse_failure();
    return code ? meaning_of(*code).counted_as : core::Outcome::ok;
  } catch (const std::exception& error) {
    return fail(kind, request.peer, error.what(), progress);
  } catch (...) {
    return fail(kind, request.peer, "the handler threw something that is not a std::exception",
                progress);
  }
}

std::size_t RequestPacket::startable() const noexcept {
  const std::uint64_t end = sender_.first_unstartable();
  return static_cast<std::size_t>(
      std::min<std::uint64_t>(end - std::min(end, first_number_), size()));
}

std::string RequestPacket::errors(std::size_t first, std::size_t count, core::Fate fate) const {
  const Error error = error_for(fate);
  std::string wire;
  for (std::size_t index = first; index < first + count; ++index) {
    wire += requests_.kinds[requests_.entries[index].kind].encoding->encode(error);
  }
  return wire;
}

}  // namespace tidepool::net
