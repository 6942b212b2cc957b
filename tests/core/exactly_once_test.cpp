// Any interleaving of submit, resize, cancel and stop runs or refuses each request exactly once. A
// seed fixes what each thread does; the system chooses how they interleave.

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <system_error>

#include "core/pool/supervisor.h"
#include "tests/core/probe.h"
#include "tests/core/waiting.h"

namespace tidepool::core {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kSeeds = 48;
constexpr unsigned kThreads = 3, kSteps = 120, kClients = 4;
constexpr unsigned kGateLimit = 2;

// One pool, and the threads that use it.
class Trial {
 public:
  // With neither deadlines nor a stop, nothing would rescue a request that the pool had stranded.
  explicit Trial(unsigned seed) : seed_(seed), stops_(seed % 2 == 1), deadlines_(seed % 4 >= 2) {
    PoolEnvironment environment;
    environment.start_thread = [started = 0U, seed](std::function<void()> body) mutable {
      if (++started % (2 + seed % 7) == 0) throw std::system_error(EAGAIN, std::generic_category());
      return std::make_unique<os::Thread>(std::move(body));
    };
    std::mt19937 random(seed);
    gate_.set_limit(kGateLimit);
    pool_ = supervisor_->add_pool("trial", any_options(random), environment);
  }

  void run() {
    {
      std::deque<os::Thread> threads;
      for (unsigned i = 0; i < kThreads; ++i) threads.emplace_back([this, i] { act(i); });
    }
    std::size_t submitted = 0;
    for (const auto& probes : probes_) submitted += probes.size();
    ASSERT_TRUE(eventually([&] { return returned() >= submitted; }))
        << submitted - returned() << " requests are stranded";
    const PoolStats stats = pool_->stats();
    pool_.reset();
    supervisor_.reset();
    check(stats);
  }

 private:
  std::size_t returned() const {
    std::size_t total = 0;
    for (const Prober& prober : probers_) total += prober.returned();
    return total;
  }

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
      } else if (choice < 4) {
        pool_->configure(any_options(random));
      } else if (choice < 7) {
        os::Event().wait_until(Clock::now() + 1us * (random() % 500));
      } else {
        submit_some(thread, random);
      }
    }
  }

  void submit_some(unsigned thread, std::mt19937& random) {
    std::vector<Probe*> burst;
    std::uint64_t client = 0;
    for (auto left = 1 + random() % 12; left > 0; --left) {
      if (burst.empty() || random() % 4 == 0) client = random() % kClients;
      Probe& probe = probes_[thread].emplace_back();
      probe.client = client;
      probe.lossless = client == 0;
      probe.startable = random() % 64 != 0;
      probe.reply.assign(random() % 32 == 0 ? 10'000 : random() % 8, static_cast<char>(random()));
      if (random() % 8 == 0) probe.gate = &gate_;
      const Duration length = random() % 64 == 0 ? 3ms : 0ms;
      probe.body = [this, length, gated = probe.gate != nullptr](const std::stop_token& stop) {
        if (gated && ++in_gate_ > kGateLimit) gate_overrun_ = true;
        os::Event told_to_stop;
        const std::stop_callback on_stop(stop, [&] { told_to_stop.set(); });
        const bool stopped = told_to_stop.wait_until(Clock::now() + length);
        if (gated) --in_gate_;
        return !stopped;
      };
      burst.push_back(&probe);
    }
    probers_[thread].submit(*pool_, burst);
  }

  void check(const PoolStats& stats) const {
    decltype(stats.outcomes) seen{};
    for (const auto& probes : probes_) {
      for (const Probe& probe : probes) {
        ASSERT_NO_FATAL_FAILURE(check(probe)) << "its outcome is " << probe.outcome();
        const auto name = std::ranges::find(kOutcomeNames, probe.outcome());
        if (probe.fate != Fate::postponed)
          ++seen.at(static_cast<std::size_t>(name - kOutcomeNames.begin()));
      }
    }
    EXPECT_EQ(stats.outcomes, seen);
    EXPECT_EQ(stats.queued, 0U);
    EXPECT_GT(stats.completed() + stats.count(Outcome::unavailable), 0U);
    EXPECT_FALSE(gate_overrun_);
  }

  static void check(const Probe& probe) {
    const std::string_view outcome = probe.outcome();
    const bool interrupted = outcome == "interrupted";
    ASSERT_EQ(probe.returns, 1);
    ASSERT_NE(outcome, "wrong reply");
    ASSERT_NE(outcome, "failed") << "it saw a stop that was meant for another request";
    ASSERT_EQ(probe.runs, outcome == "ok" || interrupted ? 1 : 0);
    ASSERT_EQ(probe.interruptions, interrupted ? 1 : 0);
    ASSERT_FALSE(probe.interrupted_after_return);
    ASSERT_FALSE(probe.lossless && (outcome == "busy" || outcome == "timeout" || interrupted));
  }

  const unsigned seed_;
  const bool stops_, deadlines_;
  std::atomic<unsigned> in_gate_{0};
  std::atomic<bool> gate_overrun_{false};
  std::array<std::deque<Probe>, kThreads> probes_;
  std::array<Prober, kThreads> probers_;
  Gate gate_;
  std::unique_ptr<Supervisor> supervisor_ = std::make_unique<Supervisor>();
  std::shared_ptr<WorkerPool> pool_;
};

TEST(ExactlyOnce, EachRequestRunsOrIsRefusedWhateverTheInterleaving) {
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Trial(seed).run();
  }
}

}  // namespace
}  // namespace tidepool::core
