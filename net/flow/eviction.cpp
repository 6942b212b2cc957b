#include "net/flow/eviction.h"

#include <algorithm>

#include "net/flow/flow.h"

namespace tidepool::net::flow {

bool Holder::is_stalled(core::Instant now) const {
  return waiting_since <= now - std::chrono::milliseconds(500);
}

std::vector<Holder> choose_evictions(std::vector<Holder> holders, Usage usage, core::Instant now) {
  std::erase_if(holders, [](const Holder& holder) { return holder.bytes <= kSmallAllowance; });
  std::ranges::sort(holders, std::greater(), [now](const Holder& holder) {
    return std::pair(holder.is_stalled(now), holder.bytes);
  });

  const std::size_t margin = usage.limit / 8;
  std::vector<Holder> chosen;
  for (const Holder& holder : holders) {
    if (usage.bytes <= usage.limit - margin) break;
    const bool adds_to_excess =
        holder.reply_bytes > kSmallAllowance && usage.reply_bytes > usage.limit + margin;
    if (!holder.is_stalled(now) && !adds_to_excess) continue;
    usage.bytes -= holder.bytes;
    usage.reply_bytes -= holder.reply_bytes;
    chosen.push_back(holder);
  }
  return chosen;
}

}  // namespace tidepool::net::flow
