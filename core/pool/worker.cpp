#include "core/pool/worker.h"

#include <stdexcept>

#include "core/pool/this_worker.h"
#include "tidepool/worker_local.h"

namespace tidepool {

core::Worker*& core::Worker::current() {
  thread_local Worker* worker = nullptr;
  return worker;
}

Priority core::this_worker::priority() {
  return Worker::current() ? Worker::current()->priority : Priority::normal;
}

void core::this_worker::add_child_cpu(double seconds) {
  if (Worker* worker = Worker::current()) {
    worker->has_run_child = true;
    worker->child_cpu_seconds += seconds;
  }
}

core::this_worker::SettingUp::SettingUp() {
  if (Worker* worker = Worker::current()) ++worker->setting_up;
}

core::this_worker::SettingUp::~SettingUp() {
  Worker* const worker = Worker::current();
  if (!worker || --worker->setting_up > 0) return;
  const double seconds = to_seconds(Clock::now() - began_);
  worker->unreported_setup_seconds += seconds;
  worker->setup.seconds += seconds;
  worker->setup.failed = std::uncaught_exceptions() > exceptions_;
}

void* detail::worker_local(const void* key, const std::function<std::shared_ptr<void>()>& make) {
  core::Worker* worker = core::Worker::current();
  if (!worker) throw std::logic_error("WorkerLocal::get was called outside a pool's worker");
  for (const auto& [owner, value] : worker->locals) {
    if (owner == key) return value.get();
  }
  const core::this_worker::SettingUp setting_up;
  return worker->locals.emplace_back(key, make()).second.get();
}

}  // namespace tidepool
