// What the schema tells an editor is what the reader does: the same keywords, ranges and defaults.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/config/helpers.h"

namespace tidepool::config {
namespace {

using Json = nlohmann::json;
using Pointer = Json::json_pointer;
using testing::EndsWith;
using testing::HasSubstr;

// One of every kind of object, with nothing set that need not be.
constexpr const char* kSkeleton = R"({"listeners": [{"proxy_protocol": {"from": ["::1"]}}],
    "pools": {"x": {}}, "limits": {}, "log": {}, "auth": {"token": "t"},
    "jobs": {"x": {"command": ["x"]}}})";

struct Place {
  const char* in_config;
  const char* in_schema;
};

constexpr std::array<Place, 8> kPlaces = {{
    {"", ""},
    {"/listeners/0", "/properties/listeners/items"},
    {"/listeners/0/proxy_protocol", "/properties/listeners/items/properties/proxy_protocol"},
    {"/pools/x", "/properties/pools/additionalProperties"},
    {"/limits", "/properties/limits"},
    {"/log", "/properties/log"},
    {"/auth", "/properties/auth"},
    {"/jobs/x", "/properties/jobs/additionalProperties"},
}};

Json properties(const Place& place) {
  return Json::parse(schema_text()).at(Pointer(place.in_schema)).at("properties");
}

std::string config_with(const Pointer& setting, const Json& value) {
  Json config = Json::parse(kSkeleton);
  config[setting] = value;
  return config.dump();
}

Json effective(const Pointer& setting, const Json& value) {
  return Json::parse(to_json(parsed(config_with(setting, value)))).at(setting);
}

void check_range(const Pointer& setting, const Json& rule) {
  const std::int64_t min = rule.at("minimum"), max = rule.at("maximum");
  EXPECT_EQ(effective(setting, min), min);
  EXPECT_EQ(effective(setting, max), max);
  EXPECT_THAT(refusal(config_with(setting, min - 1)), HasSubstr("whole number"));
  EXPECT_THAT(refusal(config_with(setting, max + 1)), HasSubstr("whole number"));
}

void check_keywords(const Pointer& setting, const Json& rule) {
  std::string choices;
  for (const Json& word : rule.at("enum")) {
    if (word.is_null()) continue;
    choices += (choices.empty() ? "choices are " : ", ") + word.get<std::string>();
  }
  EXPECT_THAT(refusal(config_with(setting, "?")), EndsWith(choices));
}

TEST(Schema, TheShippedFileIsCurrent) {
  std::ifstream file(TIDEPOOL_SOURCE_DIR "/config/tidepool.schema.json");
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), schema_text())
      << "run ./dev schema";
}

TEST(Schema, HasTheParsersRangesKeywordsAndDefaults) {
  for (const Place& place : kPlaces) {
    const Json rules = properties(place);
    for (const auto& item : rules.items()) {
      const Pointer setting = Pointer(place.in_config) / item.key();
      const Json& rule = item.value();
      SCOPED_TRACE(setting.to_string());
      if (rule.contains("minimum")) check_range(setting, rule);
      if (rule.contains("enum")) check_keywords(setting, rule);
      if (rule.contains("default") && !rule.at("default").is_null()) {
        EXPECT_EQ(parsed(config_with(setting, rule.at("default"))), parsed(kSkeleton));
      }
    }
  }
}

}  // namespace
}  // namespace tidepool::config
