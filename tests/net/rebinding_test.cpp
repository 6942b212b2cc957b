// A port that cannot be bound again while its old connections live, as on Windows.

#include <gmock/gmock.h>

#include "net/listen/bind_error.h"
#include "net/listen/listeners.h"

namespace tidepool::net {
namespace {

struct System {
  bool keeps_port = false;
  int listeners = 0;
};

class KeptPort final : public Port {
 public:
  explicit KeptPort(System& system) : system_(system) {}

  std::error_code open(const Endpoint& endpoint) override {
    if (system_.keeps_port) return std::make_error_code(std::errc::address_in_use);
    bound = endpoint;
    open_ = true;
    ++system_.listeners;
    return {};
  }
  bool is_open() const override { return open_; }
  void start() override {}
  void close() override { system_.listeners -= std::exchange(open_, false) ? 1 : 0; }

 private:
  System& system_;
  bool open_ = false;
};

class Rebinding : public testing::Test {
 protected:
  void listen_on(const char* address) { listeners_.configure({{Protocol::work, address, 1}}); }

  void fail_to_move() {
    listen_on("127.0.0.1");
    system_.keeps_port = true;
    EXPECT_THAT(
        [&] { listen_on("0.0.0.0"); },
        testing::ThrowsMessage<BindError>(testing::HasSubstr("127.0.0.1:1 had to be closed")));
    EXPECT_EQ(system_.listeners, 0);
  }

  System system_;
  asio::io_context io_;
  Listeners listeners_{io_, {}, [this](asio::io_context&, const ChooseAdmission&) {
                         return std::make_shared<KeptPort>(system_);
                       }};
};

TEST_F(Rebinding, AFailedRollbackIsTriedUntilItSucceeds) {
  fail_to_move();
  io_.run_one();
  system_.keeps_port = false;
  io_.run();
  EXPECT_EQ(system_.listeners, 1);
}

TEST_F(Rebinding, AMoveThatSucceedsLaterEndsTheTries) {
  fail_to_move();
  system_.keeps_port = false;
  listen_on("0.0.0.0");
  io_.run();
  EXPECT_EQ(system_.listeners, 1);
}

TEST_F(Rebinding, AListenerThatCannotBeInTheWayStaysOpen) {
  listen_on("127.0.0.1");
  system_.keeps_port = true;
  EXPECT_THROW(listen_on("127.0.0.2"), BindError);
  EXPECT_EQ(system_.listeners, 1);
}

TEST_F(Rebinding, AStopEndsTheTries) {
  fail_to_move();
  listeners_.stop_taking_work();
  system_.keeps_port = false;
  io_.run();
  EXPECT_EQ(system_.listeners, 0);
}

}  // namespace
}  // namespace tidepool::net
