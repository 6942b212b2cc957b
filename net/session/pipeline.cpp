#include "net/session/pipeline.h"

#include <algorithm>
#include <new>
#include <set>
#include <utility>

namespace tidepool::net {
namespace {

using flow::Place;

constexpr std::size_t kBytesPerWrite = 256 << 10;
constexpr std::size_t kLargestJoinedReplies = 16 << 10;

// A map's node beyond its value, and what the heap adds to each allocation.
constexpr std::size_t kNodeBytes = 64;

// What a deferred request is taken to cost, with its record wherever it is served. A queued run
// was measured at about this.
constexpr std::size_t kDeferredBytes = 3072;

}  // namespace

Pipeline::~Pipeline() {
  if (return_path_) return_path_->close();
}

void Pipeline::count(flow::Counts& counts) const {
  counts.requests = pieces_.empty() ? 0 : next_number_ - pieces_.begin()->first;
  counts.held = held_;
  counts.in_pools = in_pools_;
  counts.next_due = pieces_.empty() ? Place::nowhere : pieces_.begin()->second.place;
  const bool has_part = !pieces_.empty() && !pieces_.begin()->second.replies.empty();
  if (has_part || !early_part_.empty()) counts.next_due = Place::answered;
  counts.input_is_paused = input_is_paused_;
  counts.request_bytes =
      packet_bytes_ + packets_.size() * kNodeBytes + pieces_.size() * (sizeof(Piece) + kNodeBytes);
  counts.reply_bytes = reply_bytes_ + early_part_.size();
}

void Pipeline::add_requests(RequestList&& requests,
                            const std::shared_ptr<const ServerSettings>& settings) {
  RequestPacket& packet = packets_
                              .try_emplace(packets_.end(), next_number_, std::move(requests),
                                           settings, sender_, next_number_)
                              ->second.packet;
  packet.sink = &sender_.sink;
  packet.client = sender_.client;
  packet_bytes_ += packet.bytes();
  pieces_.emplace_hint(pieces_.end(), next_number_, Piece{Place::held, packet.size(), &packet});
  next_number_ += packet.size();
  held_ += packet.size();
}

std::size_t Pipeline::add_deferred(Deferred request, const ReplyEncoding& encoding) {
  const std::size_t bytes = request.bytes + kDeferredBytes;
  const Place place = request.only_reads ? Place::held_until_due : Place::held;
  auto state =
      std::make_unique<DeferredState>(DeferredState{std::move(request.start), encoding, bytes});
  pieces_.emplace_hint(pieces_.end(), next_number_, Piece{place, 1, nullptr, {}, std::move(state)});
  packet_bytes_ += bytes;
  ++next_number_;
  if (place == Place::held) ++held_;
  return bytes;
}

void Pipeline::log_next(std::string description, core::Instant began) {
  if (!log_) log_ = std::make_unique<RequestLog>();
  log_->add(next_number_, std::move(description), began);
}

std::function<void()> Pipeline::pause_input() {
  input_is_paused_ = true;
  return [path = return_path()] { path->send({ReturnPath::Message::Kind::resume_input}); };
}

const std::shared_ptr<ReturnPath>& Pipeline::return_path() {
  if (!return_path_) return_path_ = std::make_shared<ReturnPath>(sender_);
  return return_path_;
}

void Pipeline::add_reply(std::string_view wire) {
  const bool joins = !log_ && !pieces_.empty() &&
                     pieces_.rbegin()->second.place == Place::answered &&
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
  Piece& submitted = piece->second;
  move_to(Place::in_pool, submitted);
  if (submitted.deferred) return continue_deferred(piece->first, *submitted.deferred);
  RequestPacket& packet = *submitted.packet;
  packet.pool().submit({&packet, piece->first - packet.first_number(), submitted.count});
}

void Pipeline::continue_deferred(std::uint64_t number, DeferredState& request) {
  const Responder responder(return_path(), number, request.encoding);
  try {
    std::exchange(request.next, nullptr)(responder);
  } catch (const std::bad_alloc&) {
    responder.fail_for_memory();
  }
}

void Pipeline::move_to(Place place, Piece& piece) {
  if (piece.place == Place::held) held_ -= piece.count;
  if (piece.place == Place::in_pool) in_pools_ -= piece.count;
  if (place == Place::held) held_ += piece.count;
  if (place == Place::in_pool) in_pools_ += piece.count;
  piece.place = place;
}

bool Pipeline::take_result(core::Result& result) {
  if (return_path_ && return_path_->has_sent(result)) {
    awaits_notice_ = false;
    auto messages = return_path_->collect();
    return std::ranges::all_of(messages, [this](auto& message) { return take_message(message); });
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
    move_to(postponed ? Place::held : Place::answered, piece);
    if (postponed) return true;
    piece.packet = nullptr;
    piece.replies =
        ran ? std::move(result.replies) : packet.errors(result.slice.first, count, result.fate);
    reply_bytes_ += piece.replies.capacity();
  }
  if (!core::is_interruption(result.fate)) release(packet, count);
  return true;
}

bool Pipeline::take_message(ReturnPath::Message& message) {
  using Kind = ReturnPath::Message::Kind;
  if (message.kind == Kind::resume_input) {
    input_is_paused_ = false;
    return true;
  }
  const auto found = pieces_.find(message.number);
  if (found == pieces_.end() || !found->second.deferred) return true;  // It has been answered.
  Piece& piece = found->second;
  DeferredState& request = *piece.deferred;
  if (message.kind == Kind::failure && request.has_begun) return false;
  if (message.kind == Kind::postponed) {
    if (piece.place != Place::in_pool) return true;
    request.next = std::move(message.next);
    move_to(Place::held, piece);
    return true;
  }

  reply_bytes_ -= request.held_bytes + (piece.replies.empty() ? 0 : piece.replies.capacity());
  piece.replies = piece.replies.empty() ? std::move(message.wire) : piece.replies + message.wire;
  if (message.kind == Kind::part) {
    request.next = std::move(message.next);
    request.held_bytes = message.held_bytes;
    request.has_begun |= !piece.replies.empty();
    reply_bytes_ += request.held_bytes + (piece.replies.empty() ? 0 : piece.replies.capacity());
    move_to(Place::held_until_due, piece);
  } else {
    packet_bytes_ -= request.request_bytes;
    reply_bytes_ += piece.replies.capacity();
    piece.deferred.reset();
    move_to(Place::answered, piece);
  }
  return true;
}

void Pipeline::begin_next_reply(std::string_view beginning) {
  if (std::exchange(reply_has_begun_, true)) return;
  early_part_ = beginning;
  early_part_size_ = static_cast<std::uint8_t>(beginning.size());
}

std::string Pipeline::take_replies() {
  if (!early_part_.empty()) return std::exchange(early_part_, {});
  std::string wire;
  auto piece = pieces_.begin();
  bool ends_amid_reply = false;
  while (piece != pieces_.end() && !ends_amid_reply) {
    std::string& replies = piece->second.replies;
    const bool is_whole = piece->second.place == Place::answered;
    if (!is_whole && replies.empty()) break;
    if (!wire.empty() && wire.size() + replies.size() > kBytesPerWrite) break;
    if (log_) log_->reply_begins(piece->first, replies);
    reply_bytes_ -= replies.capacity();
    std::string taken = std::exchange(replies, {});
    if (wire.empty()) {
      wire.swap(taken);
    } else {
      wire += taken;
    }
    ends_amid_reply = !is_whole;
    if (is_whole) ++piece;
  }
  sender_.next_due.store(piece == pieces_.end() ? next_number_ : piece->first,
                         std::memory_order_relaxed);
  pieces_.erase(pieces_.begin(), piece);
  if (std::exchange(reply_has_begun_, ends_amid_reply))
    wire.erase(0, std::exchange(early_part_size_, 0));
  return wire;
}

void Pipeline::cancel() {
  cancelled_ = true;
  if (return_path_) awaits_notice_ = return_path_->close();
  if (log_) log_->connection_closed();
  std::set<core::Executor*> told;
  for (const auto& [first, piece] : pieces_) {
    if (piece.deferred) {
      packet_bytes_ -= piece.deferred->request_bytes;
    } else if (piece.place == Place::in_pool && told.insert(&piece.packet->pool()).second) {
      piece.packet->pool().cancel(sender_.client);
    } else if (piece.place == Place::held) {
      piece.packet->pool().count_unrun(core::Outcome::withdrawn, piece.count);
      release(*piece.packet, piece.count);
    }
  }
  pieces_.clear();
  early_part_ = std::string();
  held_ = in_pools_ = reply_bytes_ = 0;
}

// Makes these requests, which are unanswered and within one piece, a piece of their own.
Pipeline::Pieces::iterator Pipeline::isolate(std::uint64_t first, std::size_t count) {
  const auto split_at = [this](Pieces::iterator piece, std::uint64_t number) {
    Piece& front = piece->second;
    const auto kept = static_cast<std::size_t>(number - piece->first);
    const auto added = pieces_.emplace_hint(std::next(piece), number,
                                            Piece{front.place, front.count - kept, front.packet});
    front.count = kept;
    return added;
  };
  auto piece = std::prev(pieces_.upper_bound(first));
  if (piece->first < first) piece = split_at(piece, first);
  if (piece->second.count > count) split_at(piece, first + count);
  return piece;
}

void Pipeline::release(const RequestPacket& packet, std::size_t count) {
  const auto owned = packets_.find(packet.first_number());
  owned->second.unreturned -= count;
  if (owned->second.unreturned > 0) return;
  packet_bytes_ -= packet.bytes();
  packets_.erase(owned);
}

}  // namespace tidepool::net
