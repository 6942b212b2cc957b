#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/settings.h"
#include "core/os/mutex.h"
#include "core/pool/supervisor.h"
#include "net/server/server.h"
#include "service/api/api.h"
#include "service/jobs/jobs.h"
#include "service/program.h"
#include "service/runs/runs.h"
#include "service/runtime/certificates.h"

namespace tidepool::service {

// The server and its pools, wired together as the settings say. One thread controls it.
class Assembly {
 public:
  // `store_advice` says what to do if this account may not write the store of runs.
  Assembly(const Program& program, net::Reporter& reporter, std::string store_advice)
      : program_(program),
        runs_(std::move(store_advice)),
        server_(
            reporter,
            [this](std::function<void()> errand) { supervisor_.errands().run(std::move(errand)); },
            [this](const net::TlsOptions& files) { return certificates_.find(files); }) {}

  // Waits for running handlers.
  ~Assembly();

  // Applies all of the settings, or throws and applies none.
  std::vector<net::Listening> apply(const config::Settings& settings);

  net::Server& server() { return server_; }
  Runs& runs() { return runs_; }
  Certificates& certificates() { return certificates_; }
  const Certificates& certificates() const { return certificates_; }

  // Refuses what is queued and tells what is running to stop.
  void interrupt_work();
  std::size_t running_requests() const;

  // Any thread.
  std::vector<core::PoolStats> pool_stats() const;
  std::vector<JobStats> job_stats() const;
  StoreStats store_stats() const { return runs_.stats(); }

 private:
  using Pools = std::map<std::string, std::shared_ptr<core::WorkerPool>>;

  Pools pools_in_force() const;
  const std::shared_ptr<core::Gate>& gate_of(const std::string& job);
  net::ServerSettings server_settings(const config::Settings& settings, const Pools& pools,
                                      const Jobs::ByName& jobs);
  RunSetup run_setup(const config::Settings& settings, const Pools& pools,
                     const Jobs::ByName& jobs);
  void retire_all_but(const Pools& kept, const Pools& pools);

  const Program& program_;
  // By job, so that its cap holds across reloads.
  std::map<std::string, std::shared_ptr<core::Gate>> gates_;
  Jobs jobs_;
  const std::shared_ptr<net::Guesses> guesses_ = std::make_shared<net::Guesses>();
  Runs runs_;
  Api api_{runs_};
  Certificates certificates_;
  std::vector<net::ListenerOptions> listeners_;  // In force.
  net::Server server_;
  core::Supervisor supervisor_;

  mutable os::Mutex mutex_;
  Pools pools_ TIDEPOOL_GUARDED_BY(mutex_);
};

}  // namespace tidepool::service
