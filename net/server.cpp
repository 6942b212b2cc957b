#include "net/server.h"

#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <exception>

#include "core/os/event.h"
#include "core/os/thread.h"
#include "net/hub.h"
#include "net/listeners.h"
#include "net/socket_os.h"

namespace tidepool::net {
namespace {

using namespace std::chrono_literals;

constexpr int kHandlersPerRound = 64;

// Sleeping and waking cost more than a tiny request does. So while its sleeps turn out shorter than
// kHotGap, the thread looks for kLookTime before the next one.
constexpr core::Duration kLookTime = 50us;
constexpr core::Duration kHotGap = 100us;

}  // namespace

class Server::Engine {
 public:
  explicit Engine(Reporter& reporter) : hub_(reporter) {
    thread_.emplace([this] { run(); });
  }

  // Runs `action` on the I/O thread, waits for it, and passes on its exception.
  void call(const std::function<void()>& action) {
    std::exception_ptr error;
    asio::post(io_, [&] {
      try {
        action();
      } catch (...) {
        error = std::current_exception();
      }
      called_.set();
    });
    called_.wait();
    if (error) std::rethrow_exception(error);
  }

  Inbox& inbox() { return inbox_; }

  // For actions only.
  Hub& hub() { return hub_; }
  Listeners& listeners() { return listeners_; }

  bool wait_until_empty(core::Instant deadline) {
    call([this] { report_empty_ = true; });
    return emptied_.wait_until(deadline);
  }

  void close() {
    if (!thread_) return;
    call([this] {
      hub_.close();
      closing_ = true;
    });
    thread_.reset();
  }

 private:
  void run() {
    os::name_thread("io");
    const auto keep_running = asio::make_work_guard(io_);
    bool hot = false;
    while (!closing_ || hub_.has_connections()) {
      if (report_empty_ && !hub_.has_connections() && hub_.lingering == 0) {
        report_empty_ = false;
        emptied_.set();
      }
      if (do_ready_work() || (hot && look_for_work()) || !inbox_.may_sleep()) continue;
      const core::Instant fell_asleep = core::Clock::now();
      io_.run_one();
      inbox_.woke();
      hot = core::Clock::now() - fell_asleep < kHotGap;
    }
  }

  bool do_ready_work() {
    const bool had_mail = inbox_.collect(mail_);
    if (had_mail) hub_.deliver(mail_);
    int handlers = 0;
    while (handlers < kHandlersPerRound && io_.poll_one() > 0) ++handlers;
    return had_mail || handlers > 0;
  }

  bool look_for_work() {
    for (const core::Instant until = core::Clock::now() + kLookTime; core::Clock::now() < until;) {
      os::yield_thread();
      if (do_ready_work()) return true;
    }
    return false;
  }

  os::Event called_, emptied_;
  Inbox inbox_{[this] { asio::post(io_, [] {}); }};

  // The I/O thread's own. The hub outlives the context, whose unfinished handlers refer to it.
  Hub hub_;
  asio::io_context io_{1};
  Listeners listeners_{io_, hub_};
  Inbox::Mail mail_;
  bool report_empty_ = false;
  bool closing_ = false;

  std::optional<os::Thread> thread_;
};

Server::Server(Reporter& reporter) : engine_(std::make_unique<Engine>(reporter)) {
  raise_descriptor_limit();
}

Server::~Server() { close(); }

core::TaskSink& Server::sink() { return engine_->inbox(); }

std::vector<Listening> Server::configure(ServerSettings settings) {
  std::vector<Listening> listening;
  engine_->call([&] {
    listening = engine_->listeners().configure(settings.listeners);
    engine_->hub().configure(std::make_shared<const ServerSettings>(std::move(settings)));
  });
  return listening;
}

void Server::set_state(ServerState state) {
  engine_->call([&] {
    if (state == ServerState::stopping) engine_->listeners().stop_taking_work();
    engine_->hub().set_state(state);
  });
}

bool Server::wait_until_empty(core::Instant deadline) {
  return engine_->wait_until_empty(deadline);
}

void Server::close() { engine_->close(); }

}  // namespace tidepool::net
