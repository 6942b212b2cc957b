#pragma once

#include <memory>
#include <string>

#include "service/runs/locked_registry.h"
#include "service/runs/model/task_threads.h"

namespace tidepool::service {

// Gives runs to real pools, each as a packet of one request, and brings back what the pools say.
class PoolLauncher final : private core::ResultSink {
 public:
  PoolLauncher(LockedRegistry& registry, TaskThreads& background)
      : registry_(registry), background_(background) {}

  std::shared_ptr<RunTask> prepare(const std::string& id,
                                   std::shared_ptr<const Placement> placement,
                                   std::shared_ptr<Attachment> caller);

 private:
  class PoolTask;
  class Row;

  void deliver(std::span<core::Result> results) override;

  LockedRegistry& registry_;
  TaskThreads& background_;
};

}  // namespace tidepool::service
