// Any interleaving of submit, resize, cancel and stop runs or refuses each task exactly once. A
// seed fixes what each thread does; the system chooses how they interleave.

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <system_error>

#include "core/format.h"
#include "core/supervisor.h"
#include "tests/core/probe_task.h"
#include "tests/core/waiting.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kSeeds = 48;
constexpr unsigned kThreads = 3, kSteps = 120, kClients = 4;
constexpr Gate kGate{1, 2};

// One pool, and the threads that use it.
class Trial {
 public:
  // With neither deadlines nor a stop, nothing would rescue a task that the pool had stranded.
  explicit Trial(unsigned seed) : seed_(seed), stops_(seed % 2 == 1), deadlines_(seed % 4 >= 2) {
    PoolEnvironment environment;
    environment.start_thread = [started = 0U, seed](std::function<void()> body) mutable {
      if (++started % (2 + seed % 7) == 0) throw std::system_error(EAGAIN, std::generic_category());
      return std::make_unique<os::Thread>(std::move(body));
    };
    std::mt19937 random(seed);
    pool_ = supervisor_->add_pool("trial", any_options(random), sink_, environment);
  }

  void run() {
    {
      std::deque<os::Thread> threads;
      for (unsigned i = 0; i < kThreads; ++i) threads.emplace_back([this, i] { act(i); });
    }
    std::size_t submitted = 0;
    for (const auto& probes : probes_) submitted += probes.size();
    ASSERT_TRUE(eventually([&] { return sink_.returned() >= submitted; }))
        << submitted - sink_.returned() << " tasks are stranded";
    const PoolStats stats = pool_->stats();
    pool_.reset();
    supervisor_.reset();
    check(stats);
  }

 private:
  PoolOptions any_options(std::mt19937& random) const {
    PoolOptions options{.max_wait = 24h, .max_run = 24h};
    options.min_workers = 1 + random() % 4;
    options.max_workers = options.min_workers + random() % 4;
    options.max_queue = 1 + random() % 300;
    if (random() % 16 == 0) options.priority = Priority::low;
    if (deadlines_) {
      options.max_wait = 1ms * (1 + random() % 5);
      options.max_run = 1ms * (1 + random() % 3);
    }
    return options;
  }

  void act(unsigned thread) {
    std::mt19937 random(seed_ * kThreads + thread);
    const auto stop_step = random() % kSteps;
    for (unsigned step = 0; step < kSteps; ++step) {
      if (stops_ && thread == 0 && step == stop_step) pool_->shut_down();
      const auto choice = random() % 16;
      if (choice == 0) {
        pool_->cancel(random() % kClients);
      } else if (choice == 1) {
        pool_->withdraw(random() % kClients);
      } else if (choice < 4) {
        pool_->configure(any_options(random));
      } else if (choice < 7) {
        os::Event().wait_until(Clock::now() + 1us * (random() % 500));
      } else {
        submit_some(probes_[thread], random);
      }
    }
  }

  void submit_some(std::deque<Probe>& probes, std::mt19937& random) {
    std::vector<Task*> tasks(1 + random() % 12);
    for (Task*& task : tasks) {
      Probe& probe = probes.emplace_back();
      probe.client = random() % kClients;
      probe.patient = probe.client == 0;
      if (random() % 8 == 0) probe.gate = kGate;
      const Duration length = random() % 64 == 0 ? 3ms : 0ms;
      probe.body = [this, length, gated = probe.gate.id != 0](const std::stop_token& stop) {
        if (gated && ++in_gate_ > kGate.limit) gate_overrun_ = true;
        os::Event told_to_stop;
        const std::stop_callback on_stop(stop, [&] { told_to_stop.set(); });
        const bool stopped = told_to_stop.wait_until(Clock::now() + length);
        if (gated) --in_gate_;
        return !stopped;
      };
      task = &probe;
    }
    pool_->submit(tasks);
  }

  void check(const PoolStats& stats) const {
    decltype(stats.outcomes) seen{};
    for (const auto& probes : probes_) {
      for (const Probe& probe : probes) {
        ASSERT_NO_FATAL_FAILURE(check(probe)) << "its outcome is " << name_of(probe.outcome);
        ++seen[static_cast<std::size_t>(probe.outcome)];
      }
    }
    EXPECT_EQ(stats.outcomes, seen);
    EXPECT_EQ(stats.queued, 0U);
    EXPECT_GT(stats.completed() + stats.count(Outcome::unavailable), 0U);
    EXPECT_FALSE(gate_overrun_);
  }

  static void check(const Probe& probe) {
    const bool interrupted = probe.outcome == Outcome::interrupted;
    ASSERT_EQ(probe.returns, 1);
    ASSERT_NE(probe.outcome, Outcome::failed) << "it saw a stop that was meant for another task";
    ASSERT_EQ(probe.runs, probe.outcome == Outcome::ok || interrupted ? 1 : 0);
    ASSERT_EQ(probe.interruptions, interrupted ? 1 : 0);
    ASSERT_FALSE(probe.interrupted_after_return);
    ASSERT_FALSE(probe.patient &&
                 (probe.outcome == Outcome::busy || probe.outcome == Outcome::timeout));
  }

  const unsigned seed_;
  const bool stops_, deadlines_;
  std::atomic<unsigned> in_gate_{0};
  std::atomic<bool> gate_overrun_{false};
  std::array<std::deque<Probe>, kThreads> probes_;
  ProbeSink sink_;
  std::unique_ptr<Supervisor> supervisor_ = std::make_unique<Supervisor>();
  std::shared_ptr<WorkerPool> pool_;
};

TEST(ExactlyOnce, EachTaskRunsOrIsRefusedWhateverTheInterleaving) {
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Trial(seed).run();
  }
}

}  // namespace
}  // namespace tidepool::core
