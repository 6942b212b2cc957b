#include "service/runtime/assembly.h"

#include <algorithm>

#include "config/job_catalog.h"
#include "service/jobs/job_problems.h"

namespace tidepool::service {
namespace {

// How long stored runs wait for a job that is not there: the server may have started in the middle
// of a deployment. While the job folder cannot be read, they wait without limit.
core::Duration wait_for_unseen_jobs(const config::Settings& settings) {
  if (!settings.job_folder) return {};
  const auto is_of_the_folder = [](const auto& problem) { return problem.job.empty(); };
  if (std::ranges::any_of(settings.job_file_problems, is_of_the_folder)) {
    return std::chrono::years(100);
  }
  return config::JobCatalog::kPatience;
}

}  // namespace

Assembly::~Assembly() {
  server_.close();
  runs_.close();
}

std::vector<net::Listening> Assembly::apply(const config::Settings& settings) {
  const Pools old_pools = pools_in_force();
  Jobs::ByName jobs = jobs_.prepare(settings);
  Pools pools;
  RunSetup runs;
  std::vector<net::Listening> listening;
  try {
    for (const auto& [name, options] : settings.pools) {
      pools.emplace(name, old_pools.contains(name) ? old_pools.at(name)
                                                   : supervisor_.add_pool(name, options));
    }
    certificates_.add(settings.listeners);
    runs = run_setup(settings, pools, jobs);
    runs_.expect(runs);
    listening = server_.configure(server_settings(settings, pools, jobs));
  } catch (...) {
    retire_all_but(old_pools, pools);
    certificates_.keep_only(listeners_);
    throw;
  }
  certificates_.keep_only(listeners_ = settings.listeners);
  for (const auto& [name, pool] : pools) pool->configure(settings.pools.at(name));
  for (const auto& [name, job] : settings.jobs) gate_of(name)->set_limit(job.max_concurrent);
  jobs_.adopt(std::move(jobs));
  if (program_.runs_jobs) runs_.adopt(std::move(runs));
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

RunSetup Assembly::run_setup(const config::Settings& settings, const Pools& pools,
                             const Jobs::ByName& jobs) {
  RunSetup runs{.store = settings.runs,
                .awaited_jobs = settings.missing_jobs,
                .wait_for_unseen_jobs = wait_for_unseen_jobs(settings)};
  for (const auto& [name, job] : settings.jobs) {
    const std::shared_ptr<core::Gate>& gate = gate_of(name);
    if (gate.use_count() == 1) gate->set_limit(job.max_concurrent);  // Before its first request.
    const std::shared_ptr<Job>& version = jobs.at(name);
    runs.jobs[name] = {.settings = {version, &version->settings()},
                       .job = version,
                       .pool = pools.at(job.pool),
                       .gate = gate,
                       .keeps_own_time = jobs_keep_own_time(settings.pools.at(job.pool))};
  }
  return runs;
}

net::ServerSettings Assembly::server_settings(const config::Settings& settings, const Pools& pools,
                                              const Jobs::ByName& jobs) {
  const auto pool_for = [&](const std::string& verb) {
    const auto route = settings.routes.find(verb);
    return pools.at(route == settings.routes.end() ? config::kDefaultPool : route->second);
  };
  net::ServerSettings wired{.listeners = settings.listeners,
                            .limits = settings.limits,
                            .token = settings.token,
                            .echo = {.pool = pool_for("ECHO")},
                            .app = settings.app,
                            .guesses = guesses_};
  for (const auto& [name, key] : settings.keys) wired.keys.push_back(key);
  for (const Verb& verb : program_.verbs) {
    wired.commands.push_back({verb.name, verb.usage, {verb.handler, pool_for(verb.name)}});
  }
  api_.serve_jobs(wired, jobs, program_.runs_jobs);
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

std::vector<JobStats> Assembly::job_stats() const {
  std::vector<JobStats> stats = jobs_.stats();
  runs_.describe(stats);
  return stats;
}

std::vector<core::PoolStats> Assembly::pool_stats() const {
  std::vector<core::PoolStats> stats;
  for (const auto& [name, pool] : pools_in_force()) stats.push_back(pool->stats());
  return stats;
}

}  // namespace tidepool::service
