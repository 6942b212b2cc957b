#include "service/monitoring/trouble_book.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <string_view>
#include <utility>

#include "core/log.h"

namespace tidepool::service {
namespace {

constexpr std::size_t kPastKept = 20;

// Finds a trouble of the same kind and subject in a list, which must outlive this.
class TroubleIndex {
 public:
  explicit TroubleIndex(const std::vector<Trouble>& troubles) {
    for (const Trouble& one : troubles) index_[{one.kind, one.subject}] = &one;
  }

  const Trouble* find(const Trouble& like) const {
    const auto found = index_.find({like.kind, like.subject});
    return found == index_.end() ? nullptr : found->second;
  }

 private:
  std::map<std::pair<TroubleKind, std::string_view>, const Trouble*> index_;
};

std::vector<Trouble> without(const std::vector<Trouble>& all, const std::vector<Trouble>& these) {
  const TroubleIndex index(these);
  std::vector<Trouble> rest;
  for (const Trouble& one : all) {
    if (index.find(one) == nullptr) rest.push_back(one);
  }
  return rest;
}

}  // namespace

TroubleNews compare(const std::vector<Trouble>& before, const std::vector<Trouble>& now) {
  return {now, without(now, before), without(before, now)};
}

void update(Troubles& troubles, std::vector<Trouble> found,
            std::chrono::system_clock::time_point now) {
  const std::vector<Trouble> before = std::exchange(troubles.current, std::move(found));
  const TroubleIndex known(before);
  for (Trouble& trouble : troubles.current) {
    if (const Trouble* old = known.find(trouble)) {
      trouble.since = old->since;
      if (old->worst.size > trouble.worst.size) trouble.worst = old->worst;
    } else if (trouble.text().is_logged) {
      log::warn("{}: {}", trouble.summary(), trouble.detail);
    }
  }
  for (Trouble& over : without(before, troubles.current)) {
    over.until = now;
    over.detail = over.worst.detail;
    if (over.text().is_logged) {
      log::info("{} is no longer in trouble ({}), after {} s; at its worst: {}", over.where(),
                over.text().name,
                std::chrono::round<std::chrono::seconds>(now - over.since).count(), over.detail);
    }
    if (troubles.past.size() == kPastKept) troubles.past.pop_back();
    troubles.past.insert(troubles.past.begin(), std::move(over));
  }
}

}  // namespace tidepool::service
