#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "net/flow/flow.h"
#include "net/session/request_packet.h"
#include "net/session/waiting_request.h"

namespace tidepool::net {

// One connection's requests, in order, from their parsing until their replies are taken. Belongs to
// its I/O thread.
class Pipeline {
 public:
  Pipeline(std::uint64_t client, std::string peer, core::ResultSink& sink,
           const MemoryBudget& budget)
      : client_(client), sink_(sink), sender_{std::move(peer), budget} {}

  const std::string& peer() const { return sender_.peer; }

  // Fills in the counts of requests, and of their bytes with all bookkeeping.
  void count(flow::Counts& counts) const;

  // While this holds, the pipeline must not be destroyed.
  bool has_packets() const { return !packets_.empty() || !waiting_.empty(); }

  // Nothing runs until it is submitted.
  void add_requests(RequestList&& requests, const std::shared_ptr<const ServerSettings>& settings);

  void add_waiting(std::shared_ptr<WaitingRequest> request, bool starts_when_due);

  // For a request that is answered at once.
  void add_reply(std::string_view wire);

  // A pool postpones the requests that this does not cover, and they are held again.
  void set_permit(flow::Permit permit);
  void submit_all();
  void submit_next_due();

  // False if an echo was refused, which has no reply to say so.
  [[nodiscard]] bool take_result(core::Result& result);

  // As many as are due and worth one write.
  std::string take_replies();

  // Makes due what the next reply is known to begin with, unless that reply has begun.
  void begin_next_reply(std::string_view beginning);

  // Stops and forgets every request. Pools still hand back those that they have.
  void cancel();

 private:
  // Consecutive requests that are in the same place.
  struct Piece {
    flow::Place place;
    std::size_t count;
    RequestPacket* packet = nullptr;  // Until they are answered.
    std::string replies;
    WaitingRequest* waiting = nullptr;  // In place of a packet.
  };
  using Pieces = std::map<std::uint64_t, Piece>;  // By the number of the first.

  struct OwnedPacket {
    template <typename... Arguments>
    explicit OwnedPacket(Arguments&&... arguments)
        : packet(std::forward<Arguments>(arguments)...), unreturned(packet.size()) {}

    RequestPacket packet;
    std::size_t unreturned;
  };

  struct OwnedWaiting {
    ~OwnedWaiting() { request->release(); }

    std::shared_ptr<WaitingRequest> request;
    std::uint64_t number;
  };
  using Waiting = std::map<const core::Packet*, OwnedWaiting>;

  void take_result(Waiting::iterator waiting, core::Result& result);
  void release(Waiting::iterator waiting);
  Pieces::iterator isolate(std::uint64_t first, std::size_t count);
  void submit(Pieces::iterator piece);
  void release(const RequestPacket& packet, std::size_t count);

  const std::uint64_t client_;
  core::ResultSink& sink_;
  Sender sender_;

  Pieces pieces_;
  std::map<std::uint64_t, OwnedPacket> packets_;  // By the number of the first request.
  Waiting waiting_;
  std::string early_;               // A part of the reply that is next due, to go before the rest.
  std::uint8_t repeated_size_ = 0;  // So much of that reply's beginning has gone already.
  bool reply_has_begun_ = false;
  std::uint64_t next_number_ = 0;
  std::size_t held_ = 0;
  std::size_t in_pools_ = 0;
  std::size_t packet_bytes_ = 0;
  std::size_t reply_bytes_ = 0;
  bool cancelled_ = false;
};

}  // namespace tidepool::net
