#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/config/helpers.h"

namespace tidepool::config {
namespace {

using testing::HasSubstr;

std::string refusal_of(const std::string& command, const std::string& param = "{}",
                       const std::string& more = "") {
  return refusal(R"({"jobs": {"a": {"command": [)" + command + R"(], "params": {"x": )" + param +
                 "}" + more + "}}}");
}

TEST(JobCommand, FreeTextInsideCodeIsRefused) {
  for (const char* command :
       {R"("sh", "-c", "echo {x}")", R"("/bin/bash", "-euo", "pipefail", "-c", "echo {x}")",
        R"("env", "A=1", "sh", "-ec", "{x}")", R"("cmd", "/c", "echo", "{x}")",
        R"("C:/Windows/System32/CMD.EXE", "/d", "/c", "tool.bat", "{x}")", R"("tool.cmd", "{x}")",
        R"("powershell", "-Command", "Get-Item", "{x}")", R"("powershell.exe", "a.ps1", "{x}")",
        R"("pwsh", "-nop", "-c", "echo {x}")", R"x("python3.11", "-uc", "print({x})")x",
        R"("node", "--eval={x}")", R"("perl", "-ne", "print if /{x}/")"}) {
    EXPECT_THAT(refusal_of(command), HasSubstr("{x} is free text inside code")) << command;
  }
}

TEST(JobCommand, FreeTextAsAnArgumentIsAccepted) {
  for (const char* command :
       {R"("sh", "-c", "echo \"$1\"", "sh", "{x}")", R"("bash", "a.sh", "-c", "{x}")",
        R"("python", "-c", "import a", "{x}")", R"("python", "a.py", "-c", "{x}")",
        R"("python", "-m", "a", "{x}")", R"("powershell", "-File", "a.ps1", "-Command", "{x}")",
        R"("pwsh", "a.ps1", "{x}")", R"("grep", "-c", "{x}")", R"("sh", "-c", "echo {y}")"}) {
    EXPECT_EQ(refusal_of(command), "") << command;
  }
}

TEST(JobCommand, AValueThatTheConfigBoundsMayBeInCode) {
  EXPECT_EQ(refusal_of(R"("sh", "-c", "echo {x}")", R"({"type": "integer"})"), "");
  EXPECT_EQ(refusal_of(R"("sh", "-c", "echo {x}")", R"({"choices": ["a", "b"]})"), "");
  EXPECT_EQ(refusal_of(R"("cmd", "/c", "a.bat", "{x}")", R"({"type": "name"})"), "");
  EXPECT_NE(refusal_of(R"("cmd", "/c", "{x}")", R"({"type": "name"})"), "");
}

TEST(JobCommand, ACallerCannotChooseWhatRuns) {
  EXPECT_THAT(refusal_of(R"("{x}")"), HasSubstr("the program cannot be a param"));
  EXPECT_THAT(refusal_of(R"("python", "{x}")"), HasSubstr("run any file"));
}

TEST(JobCommand, AWarmJobNeedsOneScript) {
  const std::string warm = R"(, "warm": "python")";
  EXPECT_EQ(refusal_of(R"("py", "-3", "-X", "utf8", "a.py", "{x}")", "{}", warm), "");
  for (const char* command : {R"("python", "-m", "a.b", "{x}")", R"("python", "-Bma", "{x}")",
                              R"("python", "folder")", R"("python", "a.pyz")", R"("./a.pyz")"}) {
    EXPECT_EQ(refusal_of(command, "{}", warm), "") << command;
  }
  EXPECT_THAT(refusal_of(R"("python", "-c", "a")", "{}", warm), HasSubstr("runs a script file"));
  EXPECT_THAT(refusal_of(R"("python", "{x}.py")", R"({"type": "name"})", warm),
              HasSubstr("the same for every run"));
}

TEST(JobParam, ItsSettingsMustAgree) {
  const auto of = [](const char* param) { return refusal_of(R"("a", ["-x", "{x}"])", param); };
  EXPECT_THAT(of(R"({"min": 1})"), HasSubstr("only an integer has bounds"));
  EXPECT_THAT(of(R"({"type": "integer", "min": 2, "max": 1})"), HasSubstr("is above"));
  EXPECT_THAT(of(R"({"choices": ["a"], "default": "b"})"), HasSubstr("is not one of a"));
  EXPECT_THAT(of(R"({"type": "flag", "required": true})"), HasSubstr("never required"));
  EXPECT_THAT(refusal_of(R"("a", "{x}")", R"({"type": "flag"})"), HasSubstr(R"(["--x", "{x}"])"));
}

}  // namespace
}  // namespace tidepool::config
