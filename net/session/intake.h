#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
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
    draft_.clear();
  }

  const ServerSettings& settings() const { return *conditions_.settings; }
  const std::string& peer() const { return pipeline_.peer(); }

  // False after any reply too, since making one can take long.
  bool has_room() const { return taken_.requests < room_.requests && taken_.bytes < room_.bytes; }

  // The route is one of the settings', and has a pool. A request without an encoding is never
  // refused.
  void add_request(const Routed& request, const ReplyEncoding* encoding);

  // After add_request(): takes more that differ from it only in their arguments, with one copy for
  // all. cut(input, most_bytes, add) consumes them, and calls add(argument) until that is false.
  template <typename Cut>
  void add_more_like_last(std::string_view& input, Cut cut) {
    std::vector<RequestList::Entry>& entries = draft_.entries;
    if (entries.empty() || !has_room()) return;
    const std::size_t first = entries.size(), end = first + room_.requests - taken_.requests;
    const std::size_t offset = draft_.text.size();
    const std::uint32_t kind = entries.back().kind;
    const char* const start = input.data();
    const std::size_t most_bytes = std::min(room_.bytes - taken_.bytes, flow::kSmallAllowance);
    cut(input, most_bytes, [&entries, end, offset, kind, start](std::string_view argument) {
      const std::size_t begin = offset + static_cast<std::size_t>(argument.data() - start);
      RequestList::Entry& entry = entries.emplace_back();
      entry.begin = static_cast<std::uint32_t>(begin);
      entry.size = static_cast<std::uint32_t>(argument.size());
      entry.kind = kind;
      return entries.size() < end;
    });
    draft_.text.append(start, input.data());
    count(entries.size() - first, draft_.text.size() - offset);
  }

  void add_deferred(Deferred request, const ReplyEncoding& encoding);
  void add_reply(std::string_view wire);

  // Logs the next request or reply that is added, once its outcome is known.
  void log_next(std::string description, core::Instant began);

  // Takes no more input until the result has been called, on any thread.
  std::function<void()> pause_input();

  static Error memory_is_full() {
    return {ErrorCode::busy, "the server holds max_buffered_bytes already"};
  }

  // Gives the requests gathered so far to the pipeline.
  void flush();

 private:
  // Why the server takes no request of this size now, if so.
  std::optional<Error> refusal_of(std::size_t size) const;

  bool shares_packet(const Routed& request) const;
  void count(std::size_t requests, std::size_t bytes);

  Pipeline& pipeline_;
  RequestList& draft_;
  const Conditions& conditions_;
  flow::Room room_;
  const flow::Pressure pressure_;
  flow::Room taken_;
};

}  // namespace tidepool::net
