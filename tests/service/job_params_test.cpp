#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/config.h"
#include "service/jobs/invocation.h"

namespace tidepool::service {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

constexpr std::string_view kConfig = R"({"jobs": {"report": {
  "command": ["report", "{file}", ["--top", "{top}"], ["--verbose", "{verbose}"], "{undeclared}",
              ["--title={title}"], ["{note}"]],
  "params": {"file": {"type": "name"},
             "top": {"type": "integer", "min": 1, "max": 100, "required": false},
             "verbose": {"type": "flag"},
             "format": {"choices": ["csv", "json"], "default": "csv"},
             "title": {"required": false},
             "note": {"required": false}}}}})";

class Params : public testing::Test {
 protected:
  std::vector<std::string> arguments(std::string_view query) const {
    return command_.fill(query).arguments;
  }

  std::string refusal(const std::string& query) const {
    try {
      command_.fill(query);
      return "accepted";
    } catch (const BadParams& error) {
      return error.what();
    }
  }

  const config::JobSettings job_ =
      config::parse(kConfig, std::filesystem::absolute("tidepool.json"), {"RUN"}).jobs.at("report");
  const CommandTemplate command_{job_};
};

TEST_F(Params, ANestedListIsThereWholeOrNotAtAll) {
  EXPECT_THAT(arguments("file=a.csv"), ElementsAre("a.csv", "{undeclared}"));
  EXPECT_THAT(arguments("verbose=FALSE&file=a"), ElementsAre("a", "{undeclared}"));
  EXPECT_THAT(arguments("FILE=a+b&top=007&verbose"),
              ElementsAre("a b", "--top", "7", "--verbose", "{undeclared}"));
}

TEST_F(Params, AValueIsNeverReadAsAPlaceholder) {
  EXPECT_THAT(arguments("file=a&title=%7Bfile%7D"),
              ElementsAre("a", "{undeclared}", "--title={file}"));
}

TEST_F(Params, ThoseThatHaveAValueAreVariables) {
  EXPECT_THAT(command_.fill("file=a").variables,
              ElementsAre(Pair("TIDEPOOL_PARAM_FILE", "a"), Pair("TIDEPOOL_PARAM_FORMAT", "csv"),
                          Pair("TIDEPOOL_PARAM_VERBOSE", "false")));
}

TEST_F(Params, ARefusalNamesTheParamAndWhatItTakes) {
  EXPECT_THAT(refusal(""), AllOf(HasSubstr("\"file\" is missing"), HasSubstr("a name of letters")));
  EXPECT_THAT(refusal("file=a&file=b"), HasSubstr("\"file\" is given twice"));
  EXPECT_THAT(refusal("fiel=a"), HasSubstr("no param \"fiel\"; this job takes file, format"));
  EXPECT_THAT(refusal("file"), HasSubstr("\"file\" has no value"));
  EXPECT_THAT(refusal("file=a&format=xml"), HasSubstr("one of csv, json"));
  EXPECT_THAT(refusal("file=a&verbose=maybe"), HasSubstr("true, false"));
  EXPECT_THAT(refusal("file=a&title=100%"), HasSubstr("write % as %25"));
  for (const std::string top : {"0", "101", "1.5", "", "5x", "99999999999999999999"}) {
    EXPECT_THAT(refusal("file=a&top=" + top), HasSubstr("a whole number from 1 to 100")) << top;
  }
}

TEST_F(Params, ANameIsNeverAPathOrADevice) {
  for (const std::string name :
       {"", "..", ".env", "a/b", "a%5Cb", "c:", "a.", "a+", "NUL", "con.txt", "Com1", "aux+.csv",
        "COM%C2%B9", "a%EF%BC%8Fb", "a%0Ab", "a*"}) {
    EXPECT_THAT(refusal("file=" + name), HasSubstr("\"file\" cannot be")) << name;
  }
  for (const std::string name : {"Q1+2024_v-2.csv", "%E7%8E%8B.csv", "d%C3%A9j%C3%A0", "null"}) {
    EXPECT_EQ(refusal("file=" + name), "accepted") << name;
  }
}

TEST_F(Params, TextIsBoundedUtf8WithoutNul) {
  EXPECT_EQ(refusal("file=a&title=" + std::string(4096, 'x')), "accepted");
  for (const std::string& text : {std::string(4097, 'x'), std::string("%00"), std::string("%FF"),
                                  std::string("%C0%AF"), std::string("%ED%A0%80")}) {
    EXPECT_THAT(refusal("file=a&title=" + text), HasSubstr("UTF-8 text of up to 4096 bytes"));
  }
}

TEST_F(Params, AValueCannotBecomeAnOption) {
  for (const char* query : {"file=--help", "file=a&note=-x", "file=a&note=%E2%80%93Force"}) {
    EXPECT_THAT(refusal(query), HasSubstr("cannot begin an argument with -")) << query;
  }
  EXPECT_EQ(refusal("file=a&title=--help"), "accepted");
}

}  // namespace
}  // namespace tidepool::service
