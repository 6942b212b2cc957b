#include "config/pools.h"

#include <algorithm>

#include "config/paths.h"
#include "core/format.h"
#include "core/text.h"

namespace tidepool::config {

std::string read_name(const Value& entry, const Context& /*in*/) {
  const std::string& name = entry.key();
  if (name.empty() || has_controls(name) || core::trim(name) != name) {
    entry.fail("a name must not be empty, hold control characters, or start or end with a space");
  }
  return core::to_lower(name);
}

std::string read_defined_pool(const Value& value, const Context& in) {
  std::vector<std::string_view> names;
  names.reserve(in.settings.pools.size());
  for (const auto& entry : in.settings.pools) names.emplace_back(entry.first);
  return std::string(names[value.one_of(names, "a pool defined under \"pools\"")]);
}

std::string read_routed_verb(const Value& route, const Context& in) {
  const std::vector<std::string_view> known(in.verbs.begin(), in.verbs.end());
  const std::string& verb = in.verbs[route.key_among(known, "a verb that runs on a pool")];
  if (in.settings.routes.contains(verb)) route.fail("this verb is repeated; keep only one");
  return verb;
}

void reconcile_bounds(const Value& object, const Context& /*in*/, PoolOptions& pool) {
  const auto min = object.find("min_workers");
  if (!min) {
    pool.min_workers = std::min(pool.min_workers, pool.max_workers);
  } else if (!object.find("max_workers")) {
    pool.max_workers = std::max(pool.min_workers, pool.max_workers);
  } else if (pool.min_workers > pool.max_workers) {
    min->fail(fmt::format("{} is above max_workers ({}); lower it, or raise max_workers",
                          pool.min_workers, pool.max_workers));
  }
}

}  // namespace tidepool::config
