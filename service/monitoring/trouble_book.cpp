#include "service/monitoring/trouble_book.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "core/log.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kPastKept = 20;

}  // namespace

void update(Troubles& troubles, std::vector<Trouble> found,
            std::chrono::system_clock::time_point now) {
  std::vector<Trouble> before = std::exchange(troubles.current, std::move(found));
  for (Trouble& trouble : troubles.current) {
    const auto same = std::ranges::find_if(before, [&](const Trouble& old) {
      return old.kind == trouble.kind && old.subject == trouble.subject;
    });
    if (same != before.end()) {
      trouble.since = same->since;
      before.erase(same);
    } else if (trouble.text().is_logged) {
      log::warn("{}: {}", trouble.summary(), trouble.detail);
    }
  }
  for (Trouble& over : before) {
    if (over.text().is_logged) {
      log::info("{} is no longer in trouble ({}), after {} s", over.where(), over.text().name,
                std::chrono::round<std::chrono::seconds>(now - over.since).count());
    }
    over.until = now;
    if (troubles.past.size() == kPastKept) troubles.past.pop_back();
    troubles.past.insert(troubles.past.begin(), std::move(over));
  }
}

}  // namespace tidepool::service
