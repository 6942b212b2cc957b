#include <gmock/gmock.h>

#include <stdexcept>
#include <vector>

#include "config/config.h"
#include "core/format.h"
#include "service/host/windows/service_session.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kName = "tidepool-session-test";

// Records what the service manager and the Event Log are told, in one sequence.
class Session : public testing::Test {
 protected:
  // Without elevation the published state cannot be written, which a session must survive.
  ~Session() override {
    const auto key = std::string(R"(SYSTEM\CurrentControlSet\Services\)") + kName;
    RegDeleteTreeA(HKEY_LOCAL_MACHINE, key.c_str());
  }

  void start() {
    session_.starting();
    session_.started({}, "C:/logs/a.log");
    told_.clear();
  }

  void record(const SERVICE_STATUS& status) {
    constexpr const char* kStates[] = {"",        "stopped",  "starting", "stopping",
                                       "running", "resuming", "pausing",  "paused"};
    told_.push_back(fmt::format("{} {}", kStates[status.dwCurrentState], status.dwCheckPoint));
    last_ = status;
  }

  std::vector<std::string> told_;
  SERVICE_STATUS last_{};
  ServiceSession session_{kName, [this](SERVICE_STATUS status) { record(status); },
                          [this](EventId id, const std::string& text) {
                            told_.push_back(fmt::format("{}: {}", static_cast<int>(id), text));
                          }};
};

TEST_F(Session, ARestartThatWasQueuedBeforeAStopEndsAtOnce) {
  const auto serves = [](ServiceSession::Start start) {
    bool served = false;
    ServiceSession(
        kName, [](SERVICE_STATUS) {}, [](EventId, const std::string&) {})
        .run([&](Controls&, HostEvents&) { served = true; }, start);
    return served;
  };
  start();
  EXPECT_TRUE(serves(ServiceSession::Start::after_failure));
  session_.control(SERVICE_CONTROL_STOP);
  EXPECT_FALSE(serves(ServiceSession::Start::after_failure));
  EXPECT_TRUE(serves(ServiceSession::Start::asked_for));
  EXPECT_TRUE(serves(ServiceSession::Start::after_failure));
}

TEST_F(Session, RunsOnlyOnceListeningAndCountsProgressWhilePending) {
  session_.run([&](Controls&, HostEvents& events) {
    events.starting();
    EXPECT_EQ(last_.dwControlsAccepted, 0U);
    EXPECT_GT(last_.dwWaitHint, 0U);
    events.started({}, "a.log");
    EXPECT_EQ(last_.dwWaitHint, 0U);
    session_.control(SERVICE_CONTROL_STOP);
    events.stopping(90s);
    EXPECT_EQ(last_.dwWaitHint, 90'000U);
    EXPECT_EQ(last_.dwControlsAccepted, 0U);
    events.stopped();
  });
  EXPECT_THAT(told_, ElementsAre("starting 1", "starting 2",
                                 "1: tidepool-session-test started.\nlog: a.log\n", "running 0",
                                 "stopping 1", "stopping 2", "2: tidepool-session-test stopped.",
                                 "stopped 0"));
  EXPECT_EQ(last_.dwWin32ExitCode, 0U);
}

TEST_F(Session, AFailureReachesTheEventLogBeforeStoppedIsReported) {
  session_.run([](Controls&, HostEvents&) { throw std::runtime_error("port in use"); });
  EXPECT_THAT(told_, ElementsAre("starting 1", "3: tidepool-session-test failed: port in use",
                                 "stopped 0"));
  EXPECT_EQ(last_.dwWin32ExitCode, 1066U);
  EXPECT_EQ(last_.dwServiceSpecificExitCode, 1U);
}

TEST_F(Session, ACrashIsAnEventButNoStop) {
  start();
  session_.report_failure("a fault");
  EXPECT_THAT(told_, ElementsAre("3: tidepool-session-test failed: a fault"));
}

TEST_F(Session, ABadConfigHasItsOwnExitCode) {
  session_.run([](Controls&, HostEvents&) { throw config::Error("line 3"); });
  EXPECT_EQ(last_.dwServiceSpecificExitCode, 2U);
}

TEST_F(Session, OnlyAFailedReloadIsAnEvent) {
  start();
  session_.reloaded("");
  session_.reloaded("line 3");
  EXPECT_THAT(told_, ElementsAre("4: tidepool-session-test kept its old settings: line 3"));
}

TEST_F(Session, OnlyACriticalTroubleIsAnEventAsItBeginsAndEnds) {
  const std::vector<Trouble> both = {{TroubleKind::stalled, "default", "nothing ends"},
                                     {TroubleKind::long_waits, "default", "2 s"}};
  start();
  session_.troubles_changed({.current = both, .begun = both});
  session_.troubles_changed({.ended = both});
  EXPECT_THAT(
      told_, ElementsAre("5: pool default is stalled: nothing ends", "6: pool default is stalled"));
}

TEST_F(Session, ARepeatedPauseOrResumeLeavesNothingPending) {
  start();
  session_.control(SERVICE_CONTROL_CONTINUE);
  session_.control(SERVICE_CONTROL_PAUSE);
  session_.paused(true);
  session_.control(SERVICE_CONTROL_PAUSE);
  session_.control(SERVICE_CONTROL_CONTINUE);
  session_.paused(false);
  EXPECT_THAT(told_, ElementsAre("pausing 1", "paused 0", "resuming 1", "running 0"));
}

TEST_F(Session, OnlyStoppedFollowsStoppingAndNothingFollowsThat) {
  start();
  session_.control(SERVICE_CONTROL_PAUSE);
  session_.control(SERVICE_CONTROL_STOP);
  session_.paused(true);
  session_.starting();
  session_.stopped();
  session_.stopping(1s);
  session_.control(SERVICE_CONTROL_SHUTDOWN);
  EXPECT_THAT(told_, ElementsAre("pausing 1", "stopping 2", HasSubstr("stopped."), "stopped 0"));
}

TEST_F(Session, PreShutdownIsAcceptedAndStops) {
  start();
  EXPECT_NE(last_.dwControlsAccepted & SERVICE_ACCEPT_PRESHUTDOWN, 0U);
  EXPECT_EQ(session_.control(SERVICE_CONTROL_PRESHUTDOWN), DWORD{NO_ERROR});
  EXPECT_THAT(told_, ElementsAre("stopping 1"));
}

TEST_F(Session, ControlsThatAnyUserMaySendDoNothing) {
  start();
  for (DWORD code = 128; code <= 255; ++code) {
    EXPECT_EQ(session_.control(code), DWORD{ERROR_CALL_NOT_IMPLEMENTED});
  }
  EXPECT_THAT(told_, ElementsAre());
}

}  // namespace
}  // namespace tidepool::service
