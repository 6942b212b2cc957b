#include "tidepool/pool.h"

#include <atomic>

#include "core/supervisor.h"

namespace tidepool {
namespace {

struct WorkTask final : core::Task {
  explicit WorkTask(std::unique_ptr<detail::Work> to_do) : work(std::move(to_do)) {}

  core::Outcome run(const std::stop_token& stop) noexcept override {
    return work->run(stop) ? core::Outcome::ok : core::Outcome::failed;
  }

  std::unique_ptr<detail::Work> work;
};

}  // namespace

class Pool::Engine final : public core::TaskSink {
 public:
  explicit Engine(const PoolOptions& options)
      : pool_(supervisor_.add_pool("pool", options, *this)) {}

  // Running tasks may still submit more, so this comes before any destructor.
  void wait_for_all() {
    if (--unfinished_ > 0) all_finished_.wait();
  }

  void submit(std::unique_ptr<detail::Work> work) {
    core::Task* const task = new WorkTask(std::move(work));  // Deleted in finished().
    ++unfinished_;
    pool_->submit({&task, 1});
  }

  std::size_t workers() const { return pool_->stats().workers; }

 private:
  void finished(core::Tasks tasks) override {
    for (core::Task* task : tasks) {
      const std::unique_ptr<WorkTask> owned(static_cast<WorkTask*>(task));
      if (task->outcome == core::Outcome::busy) {
        owned->work->refuse(std::make_exception_ptr(Refused("the queue is full (max_queue)")));
      } else if (task->outcome == core::Outcome::timeout) {
        owned->work->refuse(std::make_exception_ptr(Refused("it waited too long (max_wait)")));
      }
    }
    if (unfinished_.fetch_sub(tasks.size()) == tasks.size()) all_finished_.set();
  }

  // The task's own result stands, whether or not it heeds its stop token.
  void interrupted(core::Task& /*task*/, core::Interruption /*why*/) override {}

  std::atomic<std::size_t> unfinished_{1};  // One more than the tasks, until wait_for_all().
  os::Event all_finished_;
  core::Supervisor supervisor_;
  std::shared_ptr<core::WorkerPool> pool_;
};

Pool::Pool(const PoolOptions& options) {
  if (options.min_workers < 1 || options.min_workers > options.max_workers) {
    throw std::invalid_argument("a pool needs 1 <= min_workers <= max_workers");
  }
  engine_ = std::make_unique<Engine>(options);
}

Pool::~Pool() { engine_->wait_for_all(); }

std::size_t Pool::workers() const { return engine_->workers(); }

void Pool::submit_work(std::unique_ptr<detail::Work> work) { engine_->submit(std::move(work)); }

}  // namespace tidepool
