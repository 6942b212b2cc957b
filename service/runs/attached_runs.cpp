#include "service/runs/attached_runs.h"

#include <algorithm>
#include <utility>

namespace tidepool::service {
namespace {

constexpr std::chrono::seconds kLinger{60};
constexpr std::size_t kMostLingering = 1024, kMostLingeringBytes = 64 << 20;

}  // namespace

// Its entry points into its packet, and so goes no later than it does.
class AttachedRuns::Ticket final : public net::Ticket {
 public:
  Ticket(AttachedRuns& owner, Job& job, std::shared_ptr<LiveRun> run)
      : owner_(owner), job_(job), run_(std::move(run)) {}
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

  ~Ticket() override {
    if (!run_) return;
    run_->end(RunState::cancelled, "its caller left");
    owner_.remove(run_->id());
  }

  Reply run(const Request& request) override {
    std::string line;
    auto [attempt, output] =
        run_->execute(job_, request.params, input_of(request, line), {}, request.stop);
    Reply reply = reply_to(run_->id(), run_->end(std::move(attempt)), std::move(output));
    owner_.remove(run_->id());

    // The rest of its packet may take long, and the output should not stay for that.
    const os::Lock lock(mutex_);
    run_.reset();
    return reply;
  }

  void refused(std::string_view why) override {
    const os::Lock lock(mutex_);
    if (!run_) return;
    const bool started = run_->status().latest.started_at.has_value();
    run_->end(started ? RunState::interrupted : RunState::failed, why);
    owner_.remove(run_->id());
  }

 private:
  AttachedRuns& owner_;
  Job& job_;  // The packet's settings own it.

  os::Mutex mutex_;  // Only run() changes the pointer, and only refused() can come meanwhile.
  std::shared_ptr<LiveRun> run_;
};

std::unique_ptr<net::Ticket> AttachedRuns::issue(Job& job, const net::Ticket::Holder& holder) {
  const auto run = std::make_shared<LiveRun>(RunStatus{.id = ids_.next(),
                                                       .job = job.name(),
                                                       .caller = std::string(holder.caller),
                                                       .peer = std::string(holder.peer),
                                                       .queued_at = wall_time()},
                                             listener_);
  auto ticket = std::make_unique<Ticket>(*this, job, run);
  const os::Lock lock(mutex_);
  entries_.emplace_hint(entries_.end(), run->id(), Entry{run, holder.pool, holder.request});
  return ticket;
}

void AttachedRuns::remove(const std::string& id) {
  const os::Lock lock(mutex_);
  const auto entry = entries_.extract(id);
  if (entry && entry.mapped().is_followed) {
    const std::shared_ptr<LiveRun>& run = entry.mapped().run;
    lingering_.push_back({run, core::Clock::now() + kLinger, run->bytes()});
    lingering_bytes_ += lingering_.back().bytes;
  }
  if (!lingering_.empty()) forget_old(core::Clock::now());
}

void AttachedRuns::forget_old(core::Instant now) {
  while (!lingering_.empty()) {
    const bool too_much = lingering_.size() > kMostLingering ||
                          (lingering_.size() > 1 && lingering_bytes_ > kMostLingeringBytes);
    if (!too_much && now < lingering_.front().until) return;
    lingering_bytes_ -= lingering_.front().bytes;
    lingering_.pop_front();
  }
}

std::shared_ptr<LiveRun> AttachedRuns::find(const std::string& id, bool to_follow) {
  const os::Lock lock(mutex_);
  if (const auto entry = entries_.find(id); entry != entries_.end()) {
    if (to_follow) entry->second.is_followed = true;
    return entry->second.run;
  }
  forget_old(core::Clock::now());
  const auto found =
      std::ranges::find_if(lingering_, [&](const Lingering& one) { return one.run->id() == id; });
  return found == lingering_.end() ? nullptr : found->run;
}

std::vector<RunStatus> AttachedRuns::list(const RunFilter& filter,
                                          const std::string& caller) const {
  std::vector<std::shared_ptr<LiveRun>> runs;
  os::Lock lock(mutex_);
  const auto end = filter.before.empty() ? entries_.end() : entries_.lower_bound(filter.before);
  for (auto entry = entries_.begin(); entry != end; ++entry) runs.push_back(entry->second.run);
  lock.unlock();

  std::vector<RunStatus> found;
  for (auto run = runs.rbegin(); run != runs.rend() && found.size() < filter.limit; ++run) {
    RunStatus status = (*run)->status();
    if (has_ended(status.latest.state) || !status.is_visible_to(caller)) continue;
    if (!filter.job.empty() && status.job != filter.job) continue;
    if (!filter.state || filter.state == status.latest.state) found.push_back(std::move(status));
  }
  return found;
}

// The mutex keeps the packet alive meanwhile.
void AttachedRuns::withdraw(const std::string& id) {
  const os::Lock lock(mutex_);
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) return;
  entry->second.pool.take_back(entry->second.request, core::Fate::client_left);
}

}  // namespace tidepool::service
