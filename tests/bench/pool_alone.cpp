// Tasks a second through each pool, with no networking: one thread submits tasks that only count
// themselves, one at a time, and waits for the last. The fixed pools have a thread for each core.

#include <ace/Task.h>
#include <benchmark/benchmark.h>

#include <asio/post.hpp>
#include <asio/thread_pool.hpp>
#include <atomic>
#include <functional>
#include <future>
#include <thread>

#include "core/os/event.h"
#include "core/pool/progress.h"
#include "core/pool/supervisor.h"
#include "tidepool/pool.h"

namespace {

namespace core = tidepool::core;

constexpr int kTasksPerRound = tidepool::PoolOptions().max_queue;

template <typename Submit>
void measure(benchmark::State& state, Submit submit) {
  static std::atomic<int> left;  // Static, since the last task may outlast its round.
  static tidepool::os::Event done;
  while (state.KeepRunningBatch(kTasksPerRound)) {
    left = kTasksPerRound;
    for (int i = 0; i < kTasksPerRound; ++i) {
      submit([] {
        if (--left == 0) done.set();
      });
    }
    done.wait();
  }
  state.SetItemsProcessed(state.iterations());
}

// Half-sync/half-async, as ACE's own examples build a pool.
class AcePool final : public ACE_Task<ACE_MT_SYNCH> {
 public:
  AcePool() { activate(THR_NEW_LWP | THR_JOINABLE, kThreads); }

  ~AcePool() override {
    msg_queue()->deactivate();
    ACE_Task::wait();
  }

  void post(std::function<void()> function) { putq(new Message(std::move(function))); }

 private:
  struct Message final : ACE_Message_Block {
    explicit Message(std::function<void()> to_run) : function(std::move(to_run)) {}
    std::function<void()> function;
  };

  int svc() override {
    for (ACE_Message_Block* block = nullptr; getq(block) != -1; block->release()) {
      static_cast<Message*>(block)->function();
    }
    return 0;
  }

  static inline const int kThreads = static_cast<int>(std::thread::hardware_concurrency());
};

// The pool as the server uses it. Like the others, it allocates each task.
class BarePool final : public core::ResultSink {
 public:
  void post(std::function<void()> function) {
    core::Packet* const packet = new Packet(std::move(function));
    packet->sink = this;
    pool_->submit({packet, 0, 1});
  }

 private:
  struct Packet final : core::Packet {
    explicit Packet(std::function<void()> to_run) : function(std::move(to_run)) {}

    void run(std::size_t /*first*/, std::size_t /*count*/, const std::stop_token& /*stop*/,
             core::Progress& progress) noexcept override {
      function();
      progress.finish(core::Outcome::ok);
    }

    std::function<void()> function;
  };

  void deliver(std::span<core::Result> results) override {
    for (const core::Result& result : results) {
      if (!core::is_interruption(result.fate)) delete static_cast<Packet*>(result.slice.packet);
    }
  }

  core::Supervisor supervisor_;
  std::shared_ptr<core::WorkerPool> pool_ = supervisor_.add_pool("bench", {});
};

void tidepool_post(benchmark::State& state) {
  BarePool pool;
  measure(state, [&](auto task) { pool.post(task); });
}

void asio_post(benchmark::State& state) {
  asio::thread_pool pool(std::thread::hardware_concurrency());
  measure(state, [&](auto task) { asio::post(pool, task); });
}

void ace_post(benchmark::State& state) {
  AcePool pool;
  measure(state, [&](auto task) { pool.post(task); });
}

void tidepool_future(benchmark::State& state) {
  tidepool::Pool pool;
  measure(state, [&](auto task) { benchmark::DoNotOptimize(pool.submit(task)); });
}

void asio_future(benchmark::State& state) {
  asio::thread_pool pool(std::thread::hardware_concurrency());
  measure(state, [&](auto task) {
    std::packaged_task<void()> packaged(task);
    benchmark::DoNotOptimize(packaged.get_future());
    asio::post(pool, [run = std::move(packaged)]() mutable { run(); });
  });
}

}  // namespace

BENCHMARK(tidepool_post)->UseRealTime();
BENCHMARK(asio_post)->UseRealTime();
BENCHMARK(ace_post)->UseRealTime();
BENCHMARK(tidepool_future)->UseRealTime();
BENCHMARK(asio_future)->UseRealTime();
