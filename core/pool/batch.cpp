#include "core/pool/batch.h"

#include <algorithm>
#include <utility>

namespace tidepool::core {

// Calls visit(slice, position) for the parts of the slices that lie between two positions.
template <typename Visit>
void Batch::for_each_slice(std::size_t first, std::size_t end, Visit visit) const {
  std::size_t start = 0;
  for (Slice slice : slices_) {
    const std::size_t from = std::max(first, start), to = std::min(end, start + slice.count);
    const std::size_t skipped = from - std::exchange(start, start + slice.count);
    if (from >= to) continue;
    slice.take_front(skipped);
    visit(slice.take_front(to - from), from);
  }
}

void Batch::begin(std::vector<Slice>& slices, Instant now) {
  slices_.clear();
  slices_.swap(slices);
  settled_ = end_ = 0;
  for (const Slice& slice : slices_) end_ += slice.count;
  progress_.begin(slices_, end_);
  running_since = now;
  if (std::exchange(interrupted_, false)) {
    stop_ = std::stop_source();
    stop_token_ = stop_.get_token();
  }
}

void Batch::run() {
  std::size_t end = 0;
  for (const Slice& slice : slices_) {
    end += slice.count;
    if (end <= progress_.finished_) continue;  // Reported during a Progress::hold().
    slice.packet->run(slice.first, slice.count, stop_token_, progress_);
    if (!progress_.more_) return;
  }
}

std::vector<Slice> Batch::close() {
  std::vector<Slice> unstarted;
  const std::size_t started = progress_.close();
  for_each_slice(started, std::exchange(end_, started),
                 [&](Slice slice, std::size_t) { unstarted.push_back(slice); });
  return unstarted;
}

Batch::Tally Batch::settle(std::size_t count, std::vector<Result>& results) {
  const std::size_t first = std::exchange(settled_, settled_ + count);
  // Until the last request has returned, the large reply is the worker's.
  std::string large_reply;
  if (settled_ == end_) large_reply.swap(progress_.large_reply_);
  if (interrupted_) {
    results.push_back({last_started(), Fate::returned_late});
    return {};
  }

  const std::size_t small_end = settled_ - (large_reply.empty() ? 0 : 1);
  for_each_slice(first, small_end, [&](Slice slice, std::size_t position) {
    const std::string_view replies = progress_.replies(position, position + slice.count);
    results.push_back({slice, Fate::ran, std::string(replies)});
  });
  if (small_end < settled_) results.push_back({last_started(), Fate::ran, std::move(large_reply)});
  const std::size_t ok = progress_.count(Outcome::ok, first, settled_);
  if (ok == count) return {ok};
  const std::size_t interrupted = progress_.count(Outcome::interrupted, first, settled_);
  const std::size_t excused = progress_.count(Progress::kExcused, first, settled_);
  return {ok, interrupted, excused, count - ok - interrupted - excused};
}

Slice Batch::last_started() const {
  Slice last = slices_.front();
  for_each_slice(end_ - 1, end_, [&](Slice slice, std::size_t) { last = slice; });
  return last;
}

std::stop_source Batch::interrupt() {
  interrupted_ = true;
  return stop_;
}

}  // namespace tidepool::core
