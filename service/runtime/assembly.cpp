#include "service/runtime/assembly.h"

#include <algorithm>

#include "service/api/api.h"
#include "service/jobs/job_problems.h"
#include "service/runs/live_run.h"
#include "service/runs/run_verbs.h"

namespace tidepool::service {

Assembly::~Assembly() {
  server_.close();
  runs_.close();
}

std::vector<net::Listening> Assembly::apply(const config::Settings& settings) {
  const Pools old_pools = pools_in_force();
  Jobs::ByName jobs = jobs_.prepare(settings);
  Pools pools;
  Runs::Setup runs;
  std::vector<net::Listening> listening;
  Runs::Change change(runs_);
  try {
    for (const auto& [name, options] : settings.pools) {
      pools.emplace(name, old_pools.contains(name) ? old_pools.at(name)
                                                   : supervisor_.add_pool(name, options));
    }
    certificates_.add(settings.listeners);
    runs = place(settings, pools, jobs);
    listening = server_.configure(wire(settings, pools, runs));
  } catch (...) {
    retire_all_but(old_pools, pools);
    certificates_.keep_only(listeners_);
    throw;
  }
  certificates_.keep_only(listeners_ = settings.listeners);
  for (const auto& [name, pool] : pools) pool->configure(settings.pools.at(name));
  for (const auto& [name, job] : settings.jobs) gate_of(name)->set_limit(job.max_concurrent);
  jobs_.adopt(std::move(jobs));
  if (program_.runs_jobs) change.adopt(std::move(runs));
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

Runs::Setup Assembly::place(const config::Settings& settings, const Pools& pools,
                            const Jobs::ByName& jobs) {
  Runs::Setup runs{settings.runs};
  for (const auto& [name, job] : settings.jobs) {
    const std::shared_ptr<core::Gate>& gate = gate_of(name);
    if (gate.use_count() == 1) gate->set_limit(job.max_concurrent);  // Before its first request.
    runs.jobs[name] = {jobs.at(name),
                       {.pool = pools.at(job.pool),
                        .gate = gate,
                        .content_type = job.content_type,
                        .ticket_office = runs_.attach(jobs.at(name)),
                        .keeps_own_time = jobs_keep_own_time(settings.pools.at(job.pool))}};
  }
  return runs;
}

net::ServerSettings Assembly::wire(const config::Settings& settings, const Pools& pools,
                                   const Runs::Setup& runs) {
  const auto pool_for = [&](const std::string& verb) {
    const auto route = settings.routes.find(verb);
    return pools.at(route == settings.routes.end() ? config::kDefaultPool : route->second);
  };
  net::ServerSettings wired{.listeners = settings.listeners,
                            .limits = settings.limits,
                            .token = settings.token,
                            .echo = {.pool = pool_for("ECHO")},
                            .app = settings.app,
                            .api = Api(runs_, settings.jobs),
                            .guesses = guesses_};
  for (const auto& [name, key] : settings.keys) wired.keys.push_back(key);
  for (const Verb& verb : program_.verbs) {
    wired.commands.push_back({verb.name, verb.usage, {verb.handler, pool_for(verb.name)}});
  }
  if (!program_.runs_jobs) return wired;

  std::vector<net::Target> jobs;
  jobs.reserve(runs.jobs.size());
  for (const auto& [name, placed] : runs.jobs) {
    jobs.push_back(
        {name, placed.route, placed.job->help(), std::bind_front(problem_with, placed.job)});
  }
  wired.commands.push_back({"RUN", "<job> [input]", {}, jobs});
  for (net::Command& verb : run_verbs(runs_, jobs)) {
    const bool is_taken = std::ranges::count(program_.verbs, verb.verb, &Verb::name) > 0;
    if (!is_taken) wired.commands.push_back(std::move(verb));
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
