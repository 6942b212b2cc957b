#include "tidepool/pool.h"

#include <atomic>
#include <tuple>

#include "core/pool/supervisor.h"

namespace tidepool {
namespace {

// A packet of one request, whose reply goes through its future.
struct WorkPacket final : core::Packet {
  explicit WorkPacket(std::unique_ptr<detail::Work> to_do) : work(std::move(to_do)) {}

  void run(std::size_t /*first*/, std::size_t /*count*/, const std::stop_token& stop,
           core::Progress& progress) noexcept override {
    progress.finish(work->run(stop) ? core::Outcome::ok : core::Outcome::failed);
  }

  std::unique_ptr<detail::Work> work;
};

}  // namespace

class Pool::Engine final : public core::ResultSink {
 public:
  explicit Engine(const PoolOptions& options) : pool_(supervisor_.add_pool("pool", options)) {}

  // Running work may still submit more, so this comes before any destructor.
  void wait_for_all() {
    if (--unfinished_ > 0) all_finished_.wait();
  }

  void submit(std::unique_ptr<detail::Work> work) {
    auto packet = std::make_unique<WorkPacket>(std::move(work));
    packet->sink = this;
    ++unfinished_;
    pool_->submit({packet.get(), 0, 1});
    std::ignore = packet.release();  // Deleted in dispose_of().
  }

  std::size_t workers() const { return pool_->stats().workers; }

 private:
  void deliver(std::span<core::Result> results) override {
    // The work's own result stands, whether or not it heeds its stop token.
    if (core::is_interruption(results.front().fate)) return;
    if (!core::Supervisor::is_this_thread()) return dispose_of(results);
    supervisor_.errands().run(
        [this, kept = std::vector(results.begin(), results.end())] { dispose_of(kept); });
  }

  // This runs the destructors of the user's functions.
  void dispose_of(std::span<const core::Result> results) {
    for (const core::Result& result : results) {
      const std::unique_ptr<WorkPacket> packet(static_cast<WorkPacket*>(result.slice.packet));
      if (result.fate == core::Fate::queue_full) {
        packet->work->refuse(std::make_exception_ptr(Refused("the queue is full (max_queue)")));
      } else if (result.fate == core::Fate::waited_too_long) {
        packet->work->refuse(std::make_exception_ptr(Refused("it waited too long (max_wait)")));
      }
    }
    if (unfinished_.fetch_sub(results.size()) == results.size()) all_finished_.set();
  }

  std::atomic<std::size_t> unfinished_{1};  // One more than the work, until wait_for_all().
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
