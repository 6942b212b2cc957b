#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "net/flow/flow.h"
#include "net/session/request_log.h"
#include "net/session/request_packet.h"
#include "net/session/responder.h"
#include "net/session/return_path.h"

namespace tidepool::net {

// One connection's requests, in order, from their parsing until their replies are taken. Belongs to
// its I/O thread.
class Pipeline {
 public:
  Pipeline(std::uint64_t client, std::string peer, core::ResultSink& sink,
           const MemoryBudget& budget)
      : sender_{client, std::move(peer), sink, budget} {}
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  const std::string& peer() const { return sender_.peer; }

  // Fills in the counts of requests, and of their bytes with all bookkeeping.
  void count(flow::Counts& counts) const;

  // While this holds, the pipeline must not be destroyed.
  bool has_packets() const { return !packets_.empty() || awaits_notice_; }

  // Nothing runs until it is submitted.
  void add_requests(RequestList&& requests, const std::shared_ptr<const ServerSettings>& settings);

  // Returns the bytes that it is counted as.
  std::size_t add_deferred(Deferred request, const ReplyEncoding& encoding);

  // Logs the request that is added next, when its reply begins. It must be added by itself.
  void log_next(std::string description, core::Instant began);

  // No input is parsed until the result has been called, on any thread.
  std::function<void()> pause_input();

  // For a request that is answered at once.
  void add_reply(std::string_view wire);

  // A pool postpones the requests that this does not cover, and they are held again.
  void set_permit(flow::Permit permit);
  void submit_all();
  void submit_next_due();

  // False if a failure cannot be told to the client: that of an echo, or of a reply that has begun.
  [[nodiscard]] bool take_result(core::Result& result);

  // As many as are due and worth one write.
  std::string take_replies();

  // Makes due what the next reply is known to begin with, unless that reply has begun.
  void begin_next_reply(std::string_view beginning);

  // Stops and forgets every request. Pools still hand back those that they have.
  void cancel();

 private:
  struct DeferredState {
    Continuation next;
    const ReplyEncoding& encoding;
    std::size_t request_bytes;
    std::size_t held_bytes = 0;  // What `next` holds of the reply.
    bool has_begun = false;
  };

  // Consecutive requests that are in the same place.
  struct Piece {
    flow::Place place;
    std::size_t count;
    RequestPacket* packet = nullptr;  // Until they are answered.
    std::string replies;  // Of a deferred request that is not yet answered, a part of its reply.
    std::unique_ptr<DeferredState> deferred;  // In place of a packet.
  };
  using Pieces = std::map<std::uint64_t, Piece>;  // By the number of the first.

  struct OwnedPacket {
    template <typename... Arguments>
    explicit OwnedPacket(Arguments&&... arguments)
        : packet(std::forward<Arguments>(arguments)...), unreturned(packet.size()) {}

    RequestPacket packet;
    std::size_t unreturned;
  };

  const std::shared_ptr<ReturnPath>& return_path();
  bool take_message(ReturnPath::Message& message);
  void move_to(flow::Place place, Piece& piece);
  void continue_deferred(std::uint64_t number, DeferredState& request);
  Pieces::iterator isolate(std::uint64_t first, std::size_t count);
  void submit(Pieces::iterator piece);
  void release(const RequestPacket& packet, std::size_t count);

  Sender sender_;
  std::shared_ptr<ReturnPath> return_path_;  // From its first use on.
  std::unique_ptr<RequestLog> log_;          // Likewise.

  Pieces pieces_;
  std::map<std::uint64_t, OwnedPacket> packets_;  // By the number of the first request.
  std::string early_part_;  // A part of the reply that is next due, to go before the rest.
  std::uint8_t early_part_size_ = 0;  // So much of that reply's beginning has gone already.
  bool reply_has_begun_ = false;
  std::uint64_t next_number_ = 0;
  std::size_t held_ = 0;
  std::size_t in_pools_ = 0;
  std::size_t packet_bytes_ = 0;
  std::size_t reply_bytes_ = 0;
  bool input_is_paused_ = false;
  bool cancelled_ = false;
  bool awaits_notice_ = false;  // The return path's, which was on its way at the cancel.
};

}  // namespace tidepool::net
