#include "service/jobs/process_policy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;

// Plays the processes and the callers, and checks each action against its own account of them.
class PolicyWorld {
 public:
  enum class Stage { starting, idle, lent, cold, spent, leaving };

  explicit PolicyWorld(const ProcessPolicy::Rules& given) : rules(given), policy(given) { act(); }

  void call(const std::string& owner) {
    waiting[++calls] = owner;
    policy.call(calls, owner);
    act();
  }

  void give_up() {
    if (waiting.empty()) return;
    policy.withdraw(waiting.begin()->first);
    waiting.erase(waiting.begin());
    act();
  }

  void pass(core::Duration time) {
    now += time;
    act();
  }

  // Takes a process to the end of its stage, in the usual way or by a fault.
  void advance(std::uint64_t id, bool goes_well = true) {
    Stage& stage = processes.at(id).stage;
    if (stage == Stage::leaving || stage == Stage::cold) {
      policy.gone(id);
      processes.erase(id);
    } else if (stage == Stage::starting && !goes_well) {
      policy.start_failed(id, now);
      last_failure = now;
      processes.erase(id);
    } else if (stage == Stage::starting) {
      stage = Stage::idle;
      policy.started(id, now);
    } else if (!goes_well) {
      stage = Stage::spent;
      policy.spent(id);
    } else if (stage == Stage::lent) {
      stage = rules.is_fresh ? Stage::spent : Stage::idle;
      policy.returned(id, now);
    }
    act();
  }

  std::vector<std::uint64_t> in(Stage stage) const {
    std::vector<std::uint64_t> ids;
    for (const auto& [id, process] : processes) {
      if (process.stage == stage) ids.push_back(id);
    }
    return ids;
  }

  // Lets all that is under way end well, and all that follows from it.
  void settle() {
    for (int turns = 0; in(Stage::idle).size() < processes.size(); ++turns) {
      ASSERT_LT(turns, 1000) << "processes come and go with no end";
      const auto busy = std::ranges::find_if(
          processes, [](const auto& entry) { return entry.second.stage != Stage::idle; });
      advance(busy->first);
    }
  }

  struct Process {
    Stage stage = Stage::starting;
    std::vector<std::string> served;
  };

  const ProcessPolicy::Rules rules;
  ProcessPolicy policy;
  core::Instant now = core::Instant() + 1h, last_failure;
  std::map<std::uint64_t, Process> processes;
  std::map<std::uint64_t, std::string> waiting;
  std::uint64_t calls = 0;

 private:
  bool may_serve(const Process& process, const std::string& owner) const {
    return process.stage == Stage::idle &&
           (process.served.empty() || (!rules.is_fresh && process.served.front() == owner));
  }

  void act() {
    for (int count = 0; const auto action = policy.next_action(now); ++count) {
      ASSERT_LT(count, 1000) << "the actions have no end";
      perform(*action);
    }
    EXPECT_LE(processes.size(), rules.most);
    EXPECT_GT(policy.next_due(now), now);
    EXPECT_TRUE(in(Stage::spent).empty());
    for (const auto& call : waiting) {
      for (const auto& entry : processes) EXPECT_FALSE(may_serve(entry.second, call.second));
    }
    // A call waits only for a start, for an exit that makes room, or behind a full set of runs.
    const std::size_t starting = in(Stage::starting).size();
    if (rules.falls_back_to_cold && !waiting.empty()) {
      EXPECT_EQ(processes.size(), rules.most);
      EXPECT_TRUE(starting == 0 || waiting.size() <= in(Stage::leaving).size());
    } else if (waiting.size() > starting) {
      EXPECT_EQ(processes.size(), rules.most);
      EXPECT_TRUE(in(Stage::idle).empty() ||
                  waiting.size() <= starting + in(Stage::leaving).size());
    }
  }

  void perform(const ProcessPolicy::Action& action) {
    using Kind = ProcessPolicy::Action::Kind;
    if (action.kind == Kind::refuse) {
      EXPECT_LT(now, last_failure + ProcessPolicy::kLongestRetry);
      EXPECT_EQ(waiting.erase(action.call), 1U);
    } else if (action.kind == Kind::lend) {
      Process& process = processes.at(action.process);
      EXPECT_TRUE(may_serve(process, waiting.at(action.call)));
      for (auto older = waiting.begin(); older->first != action.call; ++older) {
        EXPECT_FALSE(may_serve(process, older->second));
      }
      process.stage = Stage::lent;
      process.served.push_back(waiting.extract(action.call).mapped());
    } else if (action.kind == Kind::run_cold) {
      EXPECT_TRUE(rules.falls_back_to_cold && in(Stage::idle).empty());
      EXPECT_EQ(action.call, waiting.begin()->first);
      waiting.erase(action.call);
      EXPECT_TRUE(processes.try_emplace(action.process, Process{Stage::cold, {}}).second);
    } else if (action.kind == Kind::end) {
      Stage& stage = processes.at(action.process).stage;
      EXPECT_TRUE(stage != Stage::lent && stage != Stage::cold && stage != Stage::leaving);
      stage = Stage::leaving;
    } else {
      EXPECT_TRUE(processes.try_emplace(action.process).second);
    }
  }
};

void play_policy(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t bound) { return random() % bound; };
  const std::size_t most = 1 + below(5);
  const bool is_fresh = below(2) == 0;
  PolicyWorld world({below(most + 1), most, is_fresh, below(3), is_fresh && below(2) == 0});
  bool is_retired = false;
  for (int step = 0; step < 100; ++step) {
    const std::size_t event = below(200);
    if (event < 60) {
      world.call(std::to_string(below(3)));
    } else if (event < 70) {
      world.give_up();
    } else if (event < 100) {
      world.pass(std::chrono::milliseconds(1 << below(16)));
    } else if (event == 100) {
      is_retired = true;
      world.policy.retire();
      world.pass({});
    } else if (!world.processes.empty()) {
      const auto index = static_cast<std::ptrdiff_t>(below(world.processes.size()));
      world.advance(std::next(world.processes.begin(), index)->first, below(8) != 0);
    }
  }
  world.settle();
  EXPECT_TRUE(world.waiting.empty());
  for (std::size_t round = 0; round < most + 2; ++round) {
    world.pass(ProcessPolicy::kLongestIdle);
    world.settle();
  }
  EXPECT_EQ(world.processes.size(), is_retired ? 0 : world.rules.least);
  world.policy.close();
  world.pass({});
  world.settle();
  EXPECT_TRUE(world.policy.is_empty());
}

TEST(ProcessPolicy, KeepsItsPromisesInAnyOrderOfEvents) {
  for (unsigned seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    play_policy(seed);
  }
}

TEST(ProcessPolicy, AStartOutlivesTheCallThatAskedForIt) {
  PolicyWorld world({.most = 4});
  world.call("a");
  world.give_up();
  world.call("b");
  ASSERT_EQ(world.processes.size(), 1U);
  world.advance(1);
  EXPECT_EQ(world.processes.at(1).served, std::vector<std::string>{"b"});
}

TEST(ProcessPolicy, SparesFollowDemandUpAndDown) {
  PolicyWorld world({.least = 1, .most = 8, .is_fresh = true, .most_starts_for_demand = 1});
  world.settle();
  for (int calls = 0; calls < 4; ++calls) world.call("a");
  world.settle();
  EXPECT_EQ(world.processes.size(), 4U);

  // The same burst again finds a spare for each call, and asks for no more.
  for (int calls = 0; calls < 4; ++calls) world.call("a");
  EXPECT_TRUE(world.waiting.empty());
  world.settle();
  EXPECT_EQ(world.processes.size(), 4U);

  world.pass(ProcessPolicy::kLongestIdle);
  world.settle();
  EXPECT_EQ(world.processes.size(), 1U);
}

TEST(ProcessPolicy, CallsThatRunColdAskForSpares) {
  PolicyWorld world(
      {.most = 8, .is_fresh = true, .most_starts_for_demand = 1, .falls_back_to_cold = true});
  for (int calls = 0; calls < 2; ++calls) {
    world.call("a");
    EXPECT_EQ(world.in(PolicyWorld::Stage::cold).size(), 1U);
    world.settle();
  }
  world.call("a");
  EXPECT_EQ(world.in(PolicyWorld::Stage::lent).size(), 1U);
}

TEST(ProcessPolicy, NoSpareIsBegunBesideAShortRun) {
  PolicyWorld world({.least = 1, .most = 8, .is_fresh = true, .most_starts_for_demand = 1});
  world.settle();
  world.call("a");
  EXPECT_EQ(world.processes.size(), 1U);
  EXPECT_EQ(world.policy.next_due(world.now), world.now + ProcessPolicy::kUndisturbed);
  world.pass(ProcessPolicy::kUndisturbed);
  EXPECT_EQ(world.processes.size(), 2U);
}

TEST(ProcessPolicy, FailedStartsAreTriedLessAndLessOften) {
  PolicyWorld world({.least = 1, .most = 8});
  for (const auto pause : {250ms, 500ms, 1000ms}) {
    world.advance(world.processes.begin()->first, false);
    world.pass(pause - 1ms);
    world.call("a");
    EXPECT_TRUE(world.waiting.empty() && world.processes.empty());
    world.pass(1ms);
    ASSERT_EQ(world.processes.size(), 1U);
  }
}

}  // namespace
}  // namespace tidepool::service
