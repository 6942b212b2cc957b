#include <gtest/gtest.h>

#include "service/api/body_params.h"
#include "service/api/tickets.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;

std::string query_after(std::string_view body, bool is_json = false) {
  std::string query = "q=1";
  return add_params_of_body(query, body, is_json) ? "refused" : query;
}

TEST(BodyParams, AFormOrAJsonObjectAddsToTheQuery) {
  EXPECT_EQ(query_after("a=b+c&d\r\n"), "q=1&a=b+c&d");
  EXPECT_EQ(query_after("\xEF\xBB\xBF {\"a\": [\"b&c\", 5.0, -0.5], \"d\": true, \"e\": null}\r\n"),
            "q=1&a=b%26c&a=5&a=-0.5&d=true");
  EXPECT_EQ(query_after(R"({"a": 9007199254740993, "b": []})"), "q=1&a=9007199254740993");
  EXPECT_EQ(query_after("\n", true), "q=1");
}

TEST(BodyParams, JsonThatIsNotAFlatObjectIsRefused) {
  for (const char* body : {"a=b", "[1]", "{", R"({"a": {"b": 1}})", R"({"a": {}})",
                           R"({"a": [[1]]})", R"({"a": 1e999})"}) {
    EXPECT_EQ(query_after(body, true), "refused") << body;
  }
  std::string swelling = "{\"" + std::string(100'000, 'a') + "\": [0";
  for (int i = 0; i < 10'000; ++i) swelling += ",0";
  EXPECT_EQ(query_after(swelling + "]}"), "refused");
}

TEST(BodyParams, OnlyABodyOfNothingButParamsLooksLikeThem) {
  const config::Params params{{"whatif", {}}, {"name", {}}};
  for (const char* body : {"WhatIf=true", "name=a&whatif=1\n", R"({"name": "a"})"}) {
    EXPECT_TRUE(looks_like_params(body, params)) << body;
  }
  for (const char* body : {"", "name", "name=a&other=b", "some text", "{}", R"({"other": 1})"}) {
    EXPECT_FALSE(looks_like_params(body, params)) << body;
  }
}

TEST(Tickets, OneOpensItsOwnRunOnceWithinAMinute) {
  Tickets tickets;
  const core::Instant now;
  const net::Principal holder{net::Principal::Kind::key, "excel"};
  const std::string ticket = tickets.issue("run", holder, now);
  EXPECT_TRUE(tickets.redeem(ticket, "run", now + 60s).value_or(net::Principal()).is(holder));
  EXPECT_FALSE(tickets.redeem(ticket, "run", now));
  EXPECT_FALSE(tickets.redeem(tickets.issue("run", holder, now), "run", now + 61s));
  EXPECT_FALSE(tickets.redeem(tickets.issue("run", holder, now), "another", now));
  EXPECT_FALSE(tickets.redeem("", "run", now));
}

TEST(Tickets, TheOldestMakesRoom) {
  Tickets tickets;
  const std::string oldest = tickets.issue("run", {}, {}), second = tickets.issue("run", {}, {});
  for (std::size_t i = 1; i < Tickets::kMost; ++i) tickets.issue("run", {}, {});
  EXPECT_FALSE(tickets.redeem(oldest, "run", {}));
  EXPECT_TRUE(tickets.redeem(second, "run", {}));
}

}  // namespace
}  // namespace tidepool::service
