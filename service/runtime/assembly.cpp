#include "service/runtime/assembly.h"

namespace tidepool::service {

Assembly::~Assembly() { server_.close(); }

std::vector<net::Listening> Assembly::apply(const config::Settings& settings) {
  const Pools old_pools = pools_in_force();
  Jobs::ByName jobs = jobs_.prepare(settings);
  Pools pools;
  std::vector<net::Listening> listening;
  try {
    for (const auto& [name, options] : settings.pools) {
      pools.emplace(name, old_pools.contains(name) ? old_pools.at(name)
                                                   : supervisor_.add_pool(name, options));
    }
    listening = server_.configure(wire(settings, pools, jobs));
  } catch (...) {
    retire_all_but(old_pools, pools);
    throw;
  }
  for (const auto& [name, pool] : pools) pool->configure(settings.pools.at(name));
  for (const auto& [name, job] : settings.jobs) gate_of(name)->set_limit(job.max_concurrent);
  jobs_.adopt(std::move(jobs));
  retire_all_but(pools, old_pools);
  const os::Lock lock(mutex_);
  pools_ = std::move(pools);
  return listening;
}

Assembly::Pools Assembly::pools_in_force() const {
  const os::Lock lock(mutex_);
  return pools_;
}

const std::shared_ptr<core::Gate>& Assembly::gate_of(const std::string& job) {
  std::shared_ptr<core::Gate>& gate = gates_[core::to_lower(job)];
  if (!gate) gate = std::make_shared<core::Gate>();
  return gate;
}

net::ServerSettings Assembly::wire(const config::Settings& settings, const Pools& pools,
                                   const Jobs::ByName& jobs) {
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
    const std::shared_ptr<core::Gate>& gate = gate_of(name);
    if (gate.use_count() == 1) gate->set_limit(job.max_concurrent);  // Before its first request.
    const std::shared_ptr<Job>& one = jobs.at(name);
    run.jobs.push_back({name,
                        {std::bind_front(&Job::run, one), pools.at(job.pool), gate},
                        one->help(),
                        std::bind_front(&Job::problem_with, one)});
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

std::size_t Assembly::running_requests() const {
  std::size_t running = 0;
  for (const auto& pool : supervisor_.pools()) running += pool->busy();
  return running;
}

std::vector<core::PoolStats> Assembly::pool_stats() const {
  std::vector<core::PoolStats> stats;
  for (const auto& [name, pool] : pools_in_force()) stats.push_back(pool->stats());
  return stats;
}

}  // namespace tidepool::service
