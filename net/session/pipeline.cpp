#include "net/session/pipeline.h"

#include <algorithm>
#include <set>
#include <utility>

namespace tidepool::net {
namespace {

using flow::Place;

constexpr std::size_t kBytesPerWrite = 256 << 10;
constexpr std::size_t kLargestJoinedReplies = 16 << 10;

// A map's node beyond its value, and what the heap adds to each allocation.
constexpr std::size_t kNodeBytes = 64;

}  // namespace

void Pipeline::count(flow::Counts& counts) const {
  counts.requests = pieces_.empty() ? 0 : next_number_ - pieces_.begin()->first;
  counts.held = held_;
  counts.in_pools = in_pools_;
  counts.next_due = pieces_.empty() ? Place::nowhere : pieces_.begin()->second.place;
  if (!early_.empty()) counts.next_due = Place::answered;
  counts.request_bytes = packet_bytes_ + (packets_.size() + waiting_.size()) * kNodeBytes +
                         pieces_.size() * (sizeof(Piece) + kNodeBytes);
  counts.reply_bytes = reply_bytes_ + early_.size();
}

void Pipeline::add_requests(RequestList&& requests,
                            const std::shared_ptr<const ServerSettings>& settings) {
  RequestPacket& packet = packets_
                              .try_emplace(packets_.end(), next_number_, std::move(requests),
                                           settings, sender_, next_number_)
                              ->second.packet;
  packet.sink = &sink_;
  packet.client = client_;
  packet.issue_tickets();
  packet_bytes_ += packet.bytes();
  pieces_.emplace_hint(pieces_.end(), next_number_, Piece{Place::held, packet.size(), &packet});
  next_number_ += packet.size();
  held_ += packet.size();
}

void Pipeline::add_waiting(std::shared_ptr<WaitingRequest> request, bool starts_when_due) {
  WaitingRequest& added = *request;
  added.sink = &sink_;
  added.client = client_;
  OwnedWaiting& owned = waiting_[&added];
  owned.request = std::move(request);
  owned.number = next_number_;
  packet_bytes_ += added.bytes();
  const Place place = starts_when_due ? Place::held_until_due : Place::held;
  pieces_.emplace_hint(pieces_.end(), next_number_, Piece{place, 1, nullptr, {}, &added});
  ++next_number_;
  if (!starts_when_due) ++held_;
}

void Pipeline::add_reply(std::string_view wire) {
  const bool joins = !pieces_.empty() && pieces_.rbegin()->second.place == Place::answered &&
                     pieces_.rbegin()->second.replies.size() + wire.size() < kLargestJoinedReplies;
  if (!joins) pieces_.emplace_hint(pieces_.end(), next_number_, Piece{Place::answered, 0});
  Piece& piece = pieces_.rbegin()->second;
  if (joins) reply_bytes_ -= piece.replies.capacity();
  piece.replies += wire;
  reply_bytes_ += piece.replies.capacity();
  ++piece.count;
  ++next_number_;
}

void Pipeline::set_permit(flow::Permit permit) {
  if (sender_.permit.load(std::memory_order_relaxed) != permit) sender_.permit = permit;
}

void Pipeline::submit_all() {
  auto piece = pieces_.end();
  for (std::size_t found = 0; found < held_;) {
    if ((--piece)->second.place == Place::held) found += piece->second.count;
  }
  for (; piece != pieces_.end(); ++piece) {
    if (piece->second.place == Place::held) submit(piece);
  }
}

void Pipeline::submit_next_due() { submit(isolate(pieces_.begin()->first, 1)); }

void Pipeline::submit(Pieces::iterator piece) {
  auto& [place, count, packet, replies, waiting] = piece->second;
  if (std::exchange(place, Place::in_pool) == Place::held) held_ -= count;
  in_pools_ += count;
  if (waiting) return waiting->start();
  packet->pool().submit({packet, piece->first - packet->first_number(), count});
}

bool Pipeline::take_result(core::Result& result) {
  if (const auto waiting = waiting_.find(result.slice.packet); waiting != waiting_.end()) {
    take_result(waiting, result);
    return true;
  }
  const auto& packet = static_cast<const RequestPacket&>(*result.slice.packet);
  const std::size_t count = result.slice.count;
  const bool postponed = result.fate == core::Fate::postponed;
  if (cancelled_) {
    if (postponed) packet.pool().count_unrun(core::Outcome::withdrawn, count);
  } else if (result.fate != core::Fate::returned_late) {
    Piece& piece = isolate(packet.first_number() + result.slice.first, count)->second;
    const bool ran = result.fate == core::Fate::ran;
    if (packet.lossless && !ran && !postponed) {
      cancel();
      release(packet, count);
      return false;
    }
    in_pools_ -= count;
    if (postponed) {
      piece.place = Place::held;
      held_ += count;
      return true;
    }
    piece = {
        Place::answered, count, nullptr,
        ran ? std::move(result.replies) : packet.errors(result.slice.first, count, result.fate)};
    reply_bytes_ += piece.replies.capacity();
  }
  if (!core::is_interruption(result.fate)) release(packet, count);
  return true;
}

void Pipeline::take_result(Waiting::iterator waiting, core::Result& result) {
  if (cancelled_) return release(waiting);
  Piece& piece = pieces_.at(waiting->second.number);
  --in_pools_;
  if (result.fate == core::Fate::postponed) {
    piece.place = Place::held_until_due;
    early_ += std::string_view(result.replies).substr(std::exchange(repeated_size_, 0));
    reply_has_begun_ = true;
    return;
  }
  piece = {Place::answered, 1, nullptr, std::move(result.replies)};
  reply_bytes_ += piece.replies.capacity();
  release(waiting);
}

void Pipeline::begin_next_reply(std::string_view beginning) {
  if (std::exchange(reply_has_begun_, true)) return;
  early_ = beginning;
  repeated_size_ = static_cast<std::uint8_t>(beginning.size());
}

std::string Pipeline::take_replies() {
  if (!early_.empty()) return std::exchange(early_, {});
  std::string wire;
  auto piece = pieces_.begin();
  for (; piece != pieces_.end() && piece->second.place == Place::answered; ++piece) {
    std::string& replies = piece->second.replies;
    if (!wire.empty() && wire.size() + replies.size() > kBytesPerWrite) break;
    reply_bytes_ -= replies.capacity();
    if (wire.empty()) {
      wire.swap(replies);
    } else {
      wire += replies;
    }
  }
  sender_.next_due.store(piece == pieces_.end() ? next_number_ : piece->first,
                         std::memory_order_relaxed);
  pieces_.erase(pieces_.begin(), piece);
  if (std::exchange(reply_has_begun_, false)) wire.erase(0, std::exchange(repeated_size_, 0));
  return wire;
}

void Pipeline::cancel() {
  cancelled_ = true;
  std::set<core::Executor*> told;
  for (const auto& [first, piece] : pieces_) {
    if (piece.waiting) {
      const bool is_back = piece.waiting->abandon() || piece.place != Place::in_pool;
      if (is_back) release(waiting_.find(piece.waiting));
    } else if (piece.place == Place::in_pool && told.insert(&piece.packet->pool()).second) {
      piece.packet->pool().cancel(client_);
    } else if (piece.place == Place::held) {
      piece.packet->pool().count_unrun(core::Outcome::withdrawn, piece.count);
      release(*piece.packet, piece.count);
    }
  }
  pieces_.clear();
  early_ = std::string();
  held_ = in_pools_ = reply_bytes_ = 0;
}

// Makes these requests, which are unanswered and within one piece, a piece of their own.
Pipeline::Pieces::iterator Pipeline::isolate(std::uint64_t first, std::size_t count) {
  const auto split_at = [this](Pieces::iterator piece, std::uint64_t number) {
    Piece& front = piece->second;
    const auto kept = static_cast<std::size_t>(number - piece->first);
    const Piece back{front.place, front.count - kept, front.packet};
    const auto added = pieces_.emplace_hint(std::next(piece), number, back);
    front.count = kept;
    return added;
  };
  auto piece = std::prev(pieces_.upper_bound(first));
  if (piece->first < first) piece = split_at(piece, first);
  if (piece->second.count > count) split_at(piece, first + count);
  return piece;
}

void Pipeline::release(Waiting::iterator waiting) {
  packet_bytes_ -= waiting->second.request->bytes();
  waiting_.erase(waiting);
}

void Pipeline::release(const RequestPacket& packet, std::size_t count) {
  const auto owned = packets_.find(packet.first_number());
  owned->second.unreturned -= count;
  if (owned->second.unreturned > 0) return;
  packet_bytes_ -= packet.bytes();
  packets_.erase(owned);
}

}  // namespace tidepool::net
