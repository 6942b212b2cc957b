#include "net/flow/flow.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "net/flow/burst_watch.h"
#include "net/flow/eviction.h"

namespace tidepool::net::flow {
namespace {

using namespace std::chrono_literals;

constexpr core::Instant kNow = core::Instant() + 1h, kNever = core::Instant::max();

class Chooser {
 public:
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  bool flip() { return one_of({false, true}); }
  std::size_t bytes() { return one_of<std::size_t>({0, 0, 10, 5000, 2 << 20, 8 << 20}); }
  core::Instant past() { return kNow - one_of<core::Duration>({0ms, 150ms, 2s, 2min}); }

  // Any that a connection could have.
  Counts counts() {
    Counts counts{one_of({Phase::open, Phase::input_ended, Phase::finishing, Phase::lingering})};
    if (counts.phase != Phase::lingering) {
      counts.held = one_of<std::size_t>({0, 0, 1, 9});
      counts.in_pools = one_of<std::size_t>({0, 0, 1, 9});
      const auto answered = one_of<std::size_t>({0, 0, 1, 9});
      counts.requests = counts.held + counts.in_pools + answered;
      while (counts.requests > 0 && counts.next_due == Place::nowhere) {
        if (counts.held > 0 && flip()) counts.next_due = Place::held;
        if (counts.in_pools > 0 && flip()) counts.next_due = Place::in_pool;
        if (answered > 0 && flip()) counts.next_due = Place::answered;
      }
      counts.request_bytes = bytes();
      counts.reply_bytes = answered > 0 ? bytes() : 0;
      counts.unsent_bytes = bytes();
    }
    counts.unparsed_bytes = counts.phase < Phase::finishing ? bytes() : 0;
    counts.saw_end = counts.phase == Phase::input_ended || (counts.phase != Phase::open && flip());
    counts.reading = !counts.saw_end && counts.unparsed_bytes == 0 && flip();
    counts.sends_ahead = flip();
    counts.turn_is_over = flip();
    counts.input_is_paused = counts.phase == Phase::open && !counts.reading && flip();
    counts.last_activity = past();
    counts.last_probe = past();
    counts.lingering_since = past();
    counts.paused_until = one_of({kNow - 1s, kNow, kNow, kNow + 400ms});
    counts.deadline = one_of({kNever, kNever, kNow, kNow + 1s});
    return counts;
  }

  Rules rules() {
    return {one_of<std::size_t>({1, 10, 256}), 4 << 20, one_of<core::Duration>({0s, 1s}),
            one_of({Pressure::low, Pressure::over_half, Pressure::over_all}),
            flip() ? std::optional(past()) : std::nullopt};
  }

 private:
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
};

void check_wait(const Counts& counts, const Rules& rules, core::Instant until) {
  const bool blocked = counts.unsent_bytes > 0, paused = kNow < counts.paused_until;
  const bool will_wake =
      blocked || counts.in_pools > 0 || counts.input_is_paused || until != kNever;
  const bool holds_something = counts.requests > 0 || counts.unparsed_bytes > 0;
  ASSERT_TRUE(will_wake || (!holds_something && counts.reading)) << "it waits for ever";

  // It waits for a pool only if that could let a reply out, and not for a later request's sake.
  const bool could_move =
      counts.next_due == Place::held || (counts.next_due == Place::answered && !paused);
  ASSERT_FALSE(could_move && !blocked);
  ASSERT_FALSE(counts.held > 0 && permit(counts, rules) == Permit::all);

  if (until > kNow) return;
  Counts next_turn = counts;
  next_turn.turn_is_over = false;
  ASSERT_TRUE(counts.turn_is_over) << "it would spin";
  ASSERT_EQ(next_step(next_turn, rules, kNow).action, Action::parse);
}

// Whether the action is one that the connection can take, and that loses nothing it may not.
bool is_sound(Action action, const Counts& counts, const Rules& rules) {
  const bool owes_nothing = counts.requests == 0 && counts.unsent_bytes == 0;
  switch (action) {
    case Action::parse:
      return counts.unparsed_bytes > 0 && !counts.input_is_paused &&
             (counts.requests < rules.max_pipeline || rules.stopping_since);
    case Action::end_input:
      return counts.saw_end && counts.unparsed_bytes == 0;
    case Action::submit_all:
      return counts.held > 0 && rules.pressure == Pressure::low;
    case Action::submit_next_due:
      return counts.next_due == Place::held;
    case Action::write:
      return counts.next_due == Place::answered && counts.unsent_bytes == 0;
    case Action::read:
      return !counts.reading && !counts.input_is_paused && !counts.saw_end &&
             counts.unparsed_bytes == 0;
    case Action::expire:
      return counts.deadline <= kNow;
    case Action::probe:
      return !counts.reading && counts.last_probe < kNow;
    case Action::abort_idle:
      return counts.unsent_bytes > 0 && rules.idle_timeout > 0s;
    case Action::finish_for_stop:  // Paused input is the rest of a request that is not yet taken.
      return owes_nothing && (counts.unparsed_bytes == 0 || counts.input_is_paused);
    default:
      return owes_nothing && counts.unparsed_bytes == 0;
  }
}

TEST(Flow, WhateverHoldsARequestHasAWakeUpAndNothingWakesWithoutProgress) {
  Chooser choose;
  std::set<Action> seen;
  for (int i = 0; i < 200'000; ++i) {
    const Counts counts = choose.counts();
    const Rules rules = choose.rules();
    const Step step = next_step(counts, rules, kNow);
    seen.insert(step.action);
    if (step.action == Action::wait) {
      ASSERT_NO_FATAL_FAILURE(check_wait(counts, rules, step.until)) << "case " << i;
    } else {
      ASSERT_TRUE(is_sound(step.action, counts, rules))
          << "case " << i << ", action " << static_cast<int>(step.action);
    }
  }
  EXPECT_EQ(seen.size(), static_cast<std::size_t>(Action::wait) + 1);
}

std::vector<std::uint64_t> evicted(const std::vector<Holder>& holders, std::size_t limit) {
  Usage usage{limit};
  for (const Holder& holder : holders) {
    usage.bytes += holder.bytes;
    usage.reply_bytes += holder.reply_bytes;
  }
  std::vector<std::uint64_t> ids;
  for (const Holder& holder : choose_evictions(holders, usage, kNow))
    ids.push_back(holder.connection);
  return ids;
}

TEST(Eviction, TakesTheStalledLargestFirstUntilAnEighthIsFree) {
  const core::Instant stalled = kNow - 1s;
  EXPECT_EQ(evicted({{1, 10'000, 0, stalled},
                     {2, 60'000, 0, kNow},
                     {3, 20'000, 0, stalled},
                     {4, 5'000, 0, stalled},
                     {5, 4'000, 0, stalled}},
                    80'000),
            (std::vector<std::uint64_t>{3, 1}));
}

TEST(Eviction, TakesOthersOnlyWhileRepliesAloneAreWellOverTheLimit) {
  const std::vector<Holder> holders = {{1, 50'000, 50'000}, {2, 40'000, 40'000}, {3, 90'000, 0}};
  EXPECT_TRUE(evicted(holders, 80'000).empty());
  EXPECT_EQ(evicted(holders, 70'000), std::vector<std::uint64_t>{1});
}

TEST(BurstWatch, ReportsOnceWhenUseHasStayedFarBelowItsPeak) {
  BurstWatch watch;
  const auto observe = [&](std::size_t bytes) { watch.observe(bytes, [] { return kNow; }); };
  observe(1 << 20);
  observe(0);
  EXPECT_EQ(watch.due(), kNever);
  observe(100 << 20);
  observe(1 << 20);
  observe(50 << 20);
  EXPECT_FALSE(watch.has_ended(kNow + 1h));
  observe(1 << 20);
  EXPECT_FALSE(watch.has_ended(kNow + 1s));
  EXPECT_TRUE(watch.has_ended(kNow + 2s));
  observe(0);
  EXPECT_EQ(watch.due(), kNever);
}

}  // namespace
}  // namespace tidepool::net::flow
