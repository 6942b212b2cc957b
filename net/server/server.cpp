#include "net/server/server.h"

#include <algorithm>

#include "core/os/cpu.h"
#include "core/os/memory.h"
#include "net/listen/listeners.h"
#include "net/server/io_thread.h"
#include "net/transport/socket_os.h"

namespace tidepool::net {
namespace {

// One I/O thread feeds several cores' worth of even tiny requests.
std::size_t io_threads_for(const Limits& limits) {
  if (limits.io_threads > 0) return limits.io_threads;
  return std::clamp<std::size_t>(static_cast<std::size_t>(os::usable_cores()) / 4, 1, 8);
}

}  // namespace

class Server::Engine {
 public:
  Engine(Reporter& reporter, RunErrand run_errand, FindCertificate find_certificate)
      : reporter_(reporter),
        run_errand_(std::move(run_errand)),
        find_certificate_(std::move(find_certificate)) {
    start_threads(1);
    listeners_.emplace(first_->admission().context(),
                       [this](Protocol protocol) -> Admission& { return choose_thread(protocol); });
  }

  // A pending accept holds a socket of another thread's context, so the first thread's goes first.
  ~Engine() {
    listeners_.reset();
    for (auto& thread : threads_) thread.reset();
  }

  std::vector<Listening> configure(ServerSettings wanted) {
    const std::size_t thread_count = io_threads_for(wanted.limits);
    start_threads(thread_count);
    // The last request to use them may end on an I/O thread, and they own the handlers.
    const std::shared_ptr<const ServerSettings> settings(
        new ServerSettings(std::move(wanted)),
        [this](const ServerSettings* old) { run_errand_([old] { delete old; }); });

    std::vector<Listening> listening;
    const std::vector<IoThread*> all = threads();
    first_->call([&] {
      listening = listeners_->configure(settings->listeners);
      budget_.set_limit(settings->limits.max_buffered_bytes);
      taking_clients_.assign(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(thread_count));
      // From this thread, so that each has the new settings before a new listener's first client.
      for (IoThread* thread : all) {
        thread->dispatch([thread, settings, table = listeners_->table()] {
          thread->admission().configure(table);
          thread->connections().configure(settings, table);
        });
      }
    });
    for (IoThread* thread : all) thread->call([] {});
    return listening;
  }

  ServerStats stats() const { return counters_.stats(); }

  void set_state(ServerState state) {
    if (state == ServerState::stopping) {
      first_->call([this] { listeners_->stop_taking_work(); });
      for (IoThread* thread : threads()) thread->call([&] { thread->connections().begin_stop(); });
    }
    counters_.set_state(state);
  }

  bool wait_until_empty(core::Instant deadline) {
    return std::ranges::all_of(
        threads(), [&](IoThread* thread) { return thread->wait_until_empty(deadline); });
  }

  void close() {
    for (IoThread* thread : threads()) thread->close();
  }

 private:
  // None ever ends before the server does: one that is no longer wanted keeps its connections.
  void start_threads(std::size_t count) {
    const IoThread::Hooks hooks{[this](const IoThread& asking) { make_room_beside(asking); },
                                [this] { run_errand_(os::return_free_memory); }, find_certificate_};
    for (std::size_t started = threads().size(); started < count; ++started) {
      auto thread = std::make_unique<IoThread>(budget_, counters_, reporter_, hooks);
      if (started == 0) first_ = thread.get();
      const os::Lock lock(mutex_);
      threads_.push_back(std::move(thread));
    }
  }

  std::vector<IoThread*> threads() const {
    std::vector<IoThread*> all;
    const os::Lock lock(mutex_);
    all.reserve(threads_.size());
    for (const auto& thread : threads_) all.push_back(thread.get());
    return all;
  }

  void make_room_beside(const IoThread& asking) const {
    for (IoThread* thread : threads()) {
      if (thread != &asking) thread->dispatch([thread] { thread->connections().evict(); });
    }
  }

  // Monitors share one thread, and so one limit on their number. UDP is served where its socket is.
  Admission& choose_thread(Protocol protocol) {
    if (is_for_monitoring(protocol) || protocol == Protocol::udp_echo || taking_clients_.empty()) {
      return first_->admission();
    }
    return taking_clients_[clients_placed_++ % taking_clients_.size()]->admission();
  }

  Reporter& reporter_;
  const RunErrand run_errand_;
  const FindCertificate find_certificate_;
  MemoryBudget budget_;
  ServerCounters counters_{budget_};
  IoThread* first_ = nullptr;

  mutable os::Mutex mutex_;
  std::vector<std::unique_ptr<IoThread>> threads_ TIDEPOOL_GUARDED_BY(mutex_);

  // The first thread's own.
  std::optional<Listeners> listeners_;
  std::vector<IoThread*> taking_clients_;
  std::size_t clients_placed_ = 0;
};

Server::Server(Reporter& reporter, RunErrand run_errand, FindCertificate find_certificate)
    : engine_(
          std::make_unique<Engine>(reporter, std::move(run_errand), std::move(find_certificate))) {
  raise_descriptor_limit();
}

Server::~Server() { close(); }

std::vector<Listening> Server::configure(ServerSettings settings) {
  return engine_->configure(std::move(settings));
}

void Server::set_state(ServerState state) { engine_->set_state(state); }

bool Server::wait_until_empty(core::Instant deadline) {
  return engine_->wait_until_empty(deadline);
}

ServerStats Server::stats() const { return engine_->stats(); }

void Server::close() { engine_->close(); }

}  // namespace tidepool::net
