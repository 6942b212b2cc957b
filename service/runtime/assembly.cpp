#include "service/runtime/assembly.h"

#include "service/jobs/jobs.h"

namespace tidepool::service {

Assembly::~Assembly() { server_.close(); }

std::vector<net::Listening> Assembly::apply(const config::Settings& settings) {
  Pools pools;
  std::vector<net::Listening> listening;
  try {
    for (const auto& [name, options] : settings.pools) {
      pools.emplace(name, pools_.contains(name)
                              ? pools_.at(name)
                              : supervisor_.add_pool(name, options, server_.sink()));
    }
    listening = server_.configure(wire(settings, pools));
  } catch (...) {
    retire_all_but(pools_, pools);
    throw;
  }
  for (const auto& [name, pool] : pools) pool->configure(settings.pools.at(name));
  retire_all_but(pools, pools_);
  const os::Lock lock(mutex_);
  pools_ = std::move(pools);
  return listening;
}

net::ServerSettings Assembly::wire(const config::Settings& settings, const Pools& pools) {
  const auto pool_for = [&](const std::string& verb) {
    const auto route = settings.routes.find(verb);
    return pools.at(route == settings.routes.end() ? config::kDefaultPool : route->second);
  };
  net::ServerSettings wired{.listeners = settings.listeners,
                            .limits = settings.limits,
                            .token = settings.token,
                            .echo = {.pool = pool_for("ECHO")},
                            .app = settings.app};
  for (const Verb& verb : program_.verbs) {
    wired.commands.push_back({verb.name, verb.usage, {verb.handler, pool_for(verb.name)}});
  }
  if (!program_.runs_jobs) return wired;

  net::Command& run = wired.commands.emplace_back(net::Command{"RUN", "<job> [input]"});
  for (const auto& [name, job] : settings.jobs) {
    const auto next_id = static_cast<std::uint32_t>(gate_ids_.size() + 1);
    const core::Gate gate{gate_ids_.try_emplace(name, next_id).first->second,
                          static_cast<std::uint32_t>(job.max_concurrent)};
    run.jobs.push_back({name, {job_handler(name, job), pools.at(job.pool), gate}});
  }
  return wired;
}

void Assembly::retire_all_but(const Pools& kept, const Pools& pools) {
  for (const auto& [name, pool] : pools) {
    if (!kept.contains(name)) supervisor_.retire(pool);
  }
}

void Assembly::interrupt_work() {
  for (const auto& pool : supervisor_.pools()) pool->shut_down();
}

std::size_t Assembly::running_tasks() const {
  std::size_t running = 0;
  for (const auto& pool : supervisor_.pools()) running += pool->busy();
  return running;
}

std::vector<core::PoolStats> Assembly::pool_stats() const {
  std::vector<core::PoolStats> stats;
  const os::Lock lock(mutex_);
  for (const auto& [name, pool] : pools_) stats.push_back(pool->stats());
  return stats;
}

}  // namespace tidepool::service
