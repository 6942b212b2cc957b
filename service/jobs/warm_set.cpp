#include "service/jobs/warm_set.h"

#include <algorithm>
#include <utility>

#include "core/pool/this_worker.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using core::Clock;

constexpr core::Duration kWatchPeriod = 50ms;  // While a process is starting or exiting.
constexpr core::Duration kTimeToExit = 2s;     // For its modules' own exit handlers.
constexpr core::Duration kLongestIdleWhenRetired = 250ms;

// A runner may be out of date when it is borrowed, and its successor too if an edit is under way.
constexpr int kMostStaleRunners = 3;

}  // namespace

struct WarmSet::Member {
  explicit Member(WarmSet& owner)
      : set(owner), process(set.job_, set.low_priority_), counted(set.record_) {
    ++set.size_;
  }
  ~Member() { --set.size_; }

  WarmSet& set;
  WarmProcess process;
  JobRecord::Process counted;
  core::Instant since = Clock::now();  // When it became idle, or was asked to exit.
};

// A worker's hold on one place in the set, and on the process in it.
class WarmSet::Loan {
 public:
  explicit Loan(WarmSet& set) : member(set.borrow()), set_(set) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { set_.give_back(std::move(member)); }

  std::unique_ptr<Member> member;  // Null if none was idle.

 private:
  WarmSet& set_;
};

WarmSet::WarmSet(const config::JobSettings& job, bool low_priority, JobRecord& record,
                 std::function<void()> wake)
    : job_(job), low_priority_(low_priority), record_(record), wake_(std::move(wake)) {}

WarmSet::~WarmSet() = default;

RunResult WarmSet::run(const Run& run) {
  for (int stale = 0; stale < kMostStaleRunners;) {
    Loan loan(*this);
    const bool is_new = !loan.member || loan.member->process.is_starting();
    if (is_new) {
      if (auto result = start(loan.member, run)) return std::move(*result);
    }
    if (auto result = loan.member->process.run(run)) return std::move(*result);
    if (is_new) ++stale;
  }
  throw std::runtime_error("the job's files changed each time that its runner had started");
}

std::optional<RunResult> WarmSet::start(std::unique_ptr<Member>& member, const Run& run) {
  const core::this_worker::SettingUp setting_up;
  try {
    if (!member) member = std::make_unique<Member>(*this);
    auto result = member->process.wait_until_ready(run);
    const os::Lock lock(mutex_);
    if (!result) note_good_start();
    return result;
  } catch (const std::runtime_error& error) {
    const os::Lock lock(mutex_);
    note_failed_start(failure_of(error), Clock::now());
    throw;
  }
}

// Throws while a failed start is too recent for another.
std::unique_ptr<WarmSet::Member> WarmSet::borrow() {
  const core::Instant now = Clock::now();
  const os::Lock lock(mutex_);
  while (!idle_.empty()) {
    std::unique_ptr<Member> member = std::move(idle_.back());
    idle_.pop_back();
    check(member->process, now);
    if (!member->process.is_spent()) {
      ++borrowed_;
      return member;
    }
    let_go(std::move(member), now);
  }
  if (now < next_start_) throw StartFailure(start_error_);
  ++borrowed_;
  return nullptr;
}

void WarmSet::give_back(std::unique_ptr<Member> member) {
  const core::Instant now = Clock::now();
  const bool is_spent = !member || !member->process.is_ready();
  if (member && is_spent && !member->process.is_between_runs()) {
    complain_of(member->process);
    member.reset();  // Here and now, so that the run's tree is dead before its reply.
  }
  {
    const os::Lock lock(mutex_);
    --borrowed_;
    if (!is_spent) {
      member->since = now;
      idle_.push_back(std::move(member));
    } else if (member) {
      let_go(std::move(member), now);
    }
  }
  if (is_spent) wake_();
}

void WarmSet::complain_of(const WarmProcess& process) {
  if (process.complaint().empty()) return;
  complaints_.warn("job {} has to replace a warm process: {}", record_.name(), process.complaint());
}

void WarmSet::check(WarmProcess& process, core::Instant now) {
  try {
    const bool was_starting = process.is_starting();
    process.look_in(now);
    if (was_starting && process.is_ready()) note_good_start();
    complain_of(process);
  } catch (const std::runtime_error& error) {
    note_failed_start(failure_of(error), now);
  }
}

// Starts that were under way together count as one failure.
void WarmSet::note_failed_start(const Failure& error, core::Instant now) {
  start_error_ = error;
  record_.set_start_error(error.cause);
  if (now < next_start_) return;
  failures_.warn("job {} has no warm process: {}", record_.name(), error.in_full());
  next_start_ = now + retry_after_;
  retry_after_ = std::min<core::Duration>(2 * retry_after_, kLongestRetry);
}

void WarmSet::note_good_start() {
  record_.set_start_error({});
  next_start_ = {};
  retry_after_ = kFirstRetry;
}

void WarmSet::let_go(std::unique_ptr<Member> member, core::Instant now) {
  member->process.dismiss();
  member->since = now;
  leaving_.push_back(std::move(member));
}

core::Instant WarmSet::tend(core::Instant now) {
  Members gone;  // Killed once the mutex is free.
  const os::Lock lock(mutex_);
  const std::size_t wanted = retired_ ? 0 : job_.warm_min;
  const core::Duration longest_idle = retired_ ? kLongestIdleWhenRetired : kLongestIdle;
  for (auto member = idle_.begin(); member != idle_.end();) {
    check((*member)->process, now);
    const bool is_spare =
        idle_.size() + borrowed_ > wanted && now - (*member)->since >= longest_idle;
    if (!is_spare && !(*member)->process.is_spent()) {
      ++member;
      continue;
    }
    let_go(std::move(*member), now);
    member = idle_.erase(member);
  }
  for (auto& member : leaving_) {
    member->process.wait_for_exit(Clock::now());
    if (!member->process.is_between_runs() || now - member->since >= kTimeToExit) {
      gone.push_back(std::move(member));
    }
  }
  std::erase(leaving_, nullptr);

  // One at a time, since workers wait for the mutex meanwhile.
  if (idle_.size() + borrowed_ < wanted && now >= next_start_) {
    try {
      idle_.insert(idle_.begin(), std::make_unique<Member>(*this));
    } catch (const std::runtime_error& error) {
      note_failed_start(failure_of(error), now);
    }
  }
  if (idle_.size() + borrowed_ < wanted) return std::max(now, next_start_);
  const bool is_changing = !leaving_.empty() || std::ranges::any_of(idle_, [&](const auto& member) {
    return retired_ || member->process.is_starting();
  });
  return is_changing ? now + kWatchPeriod : core::Instant::max();
}

void WarmSet::dismiss_all() {
  const os::Lock lock(mutex_);
  for (auto& member : std::exchange(idle_, {})) let_go(std::move(member), Clock::now());
}

void WarmSet::see_off(core::Instant deadline) {
  const os::Lock lock(mutex_);
  for (const auto& member : std::exchange(leaving_, {})) member->process.wait_for_exit(deadline);
}

}  // namespace tidepool::service
