#include "service/client/client.h"

#include <gmock/gmock.h>

#include "service/client/reply_check.h"
#include "service/client/request.h"
#include "service/client/size.h"
#include "service/program.h"

namespace tidepool::service {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(ServerAddress, TakesAHostWithOrWithoutAPort) {
  EXPECT_EQ(ServerAddress::parse("build-7:81").text(), "build-7:81");
  EXPECT_EQ(ServerAddress::parse("build-7").text(), "build-7:7008");
  EXPECT_EQ(ServerAddress::parse("[::1]:81").host, "::1");
  EXPECT_EQ(ServerAddress::parse("[::1]").text(), "[::1]:7008");
}

TEST(ServerAddress, RefusesWhatItWouldHaveToGuessAt) {
  for (const char* text : {"", ":81", "7008", "host:", "host:0", "host:65536", "host:http", "::1",
                           "[::1", "http://host:81"}) {
    EXPECT_THROW(ServerAddress::parse(text), UsageError) << text;
  }
}

TEST(Frame, UsesALineOnlyWhereThatGetsExactlyOneReply) {
  EXPECT_EQ(frame("ECHO a  b "), "ECHO a  b \n");
  EXPECT_EQ(frame("ECHO a\nQUIT"), "DATA 11\nECHO a\nQUIT\n");
  EXPECT_EQ(frame("ECHO a\r"), "DATA 7\nECHO a\r\n");
  EXPECT_EQ(frame("data 5"), "DATA 6\ndata 5\n");
  EXPECT_EQ(frame(" "), "DATA 1\n \n");
}

TEST(ReplyCheck, KnowsWhatTheBuiltInVerbsAnswer) {
  for (const auto& [request, answer] : {std::pair{"echo  a", " a"},
                                        {"PING", "PONG"},
                                        {"SLEEP 020", "20"},
                                        {"LOCK 5", "5"},
                                        {"WORK 0", "1"}}) {
    EXPECT_EQ(ReplyCheck(request).judge({true, answer}), ReplyCheck::Grade::ok) << request;
    EXPECT_EQ(ReplyCheck(request).judge({true, "other"}), ReplyCheck::Grade::wrong) << request;
  }
}

TEST(ReplyCheck, ComparesTheRepliesToALongWorkWithEachOther) {
  ReplyCheck check("WORK 9000000000");
  EXPECT_EQ(check.judge({true, "7"}), ReplyCheck::Grade::ok);
  EXPECT_EQ(check.judge({true, "7"}), ReplyCheck::Grade::ok);
  EXPECT_EQ(check.judge({true, "8"}), ReplyCheck::Grade::wrong);
}

TEST(ReplyCheck, TakesAnySuccessFromOtherVerbs) {
  ReplyCheck check("RUN clock");
  EXPECT_EQ(check.judge({true, "noon"}), ReplyCheck::Grade::ok);
  EXPECT_EQ(check.judge({true, "midnight"}), ReplyCheck::Grade::ok);
}

TEST(ReplyCheck, TellsRefusalsFromErrors) {
  ReplyCheck check("SLEEP 1");
  for (const char* error : {"busy no room", "timeout waited", "unavailable"}) {
    EXPECT_EQ(check.judge({false, error}), ReplyCheck::Grade::refused) << error;
  }
  for (const char* error : {"failed busy", "interrupted timeout", "busyness"}) {
    EXPECT_EQ(check.judge({false, error}), ReplyCheck::Grade::error) << error;
  }
}

TEST(SizeAdvice, GivesASizeAndTheConfigForIt) {
  const std::string advice = size_advice({.rate = 2000, .service_ms = 20, .wait_ms = 5});
  EXPECT_THAT(advice, StartsWith("50 workers"));
  EXPECT_THAT(advice, HasSubstr(R"({ "min_workers": 50, "max_workers": 50 })"));
}

TEST(SizeAdvice, WarnsOnlyWhenTheWorkNeedsAllTheCores) {
  SizeQuestion question{.rate = 200, .service_ms = 20, .wait_ms = 5, .cpu_share = 0.5, .cores = 4};
  EXPECT_THAT(size_advice(question), Not(HasSubstr("Warning")));
  question.cores = 2;
  EXPECT_THAT(size_advice(question), HasSubstr("Warning: this work needs 2 cores"));
}

TEST(SizeAdvice, RefusesALoadThatNoPoolCouldServe) {
  EXPECT_THROW(size_advice({.rate = 1e9, .service_ms = 1e6}), UsageError);
}

}  // namespace
}  // namespace tidepool::service
