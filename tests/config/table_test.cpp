// One row is all that a key needs, whatever its shape. The table here is made up for the purpose.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/object.h"
#include "config/pools.h"
#include "tests/config/helpers.h"

namespace tidepool::config {
namespace {

using testing::HasSubstr;

struct Shelf {
  std::optional<std::int64_t> lowest;
  bool open = true;
  std::vector<std::string> labels;
};

struct Store {
  std::map<std::string, Shelf> shelves;
  std::optional<Shelf> spare;
};

Type<Store> store_type() {
  const auto shelf = object<Shelf>(
      "a shelf", {key("lowest", &Shelf::lowest, optional(whole_number<std::int64_t>(-9, 9)), "L."),
                  key("open", &Shelf::open, boolean(), "O."),
                  key("labels", &Shelf::labels, list_of(text()), "T.")});
  return object<Store>("a store", {key("shelves", &Store::shelves, map_of(read_name, shelf), "S."),
                                   key("spare", &Store::spare, nullable(shelf), "P.")});
}

// The settings as they are shown, or why the text is refused.
std::string read_and_show(std::string_view text) {
  const Type<Store> type = store_type();
  const std::string file = "store.json";
  Store store;
  Findings found;
  try {
    type.read(Value(parse_document(text, file), file), {kVerbs, folder(), {}, type.homes, found},
              store);
  } catch (const Error& error) {
    return error.what();
  }
  return compact_json(type.show(store).value_or(Node::null()));
}

TEST(Table, RowsNestThroughMapsListsAndOptionalObjects) {
  EXPECT_EQ(read_and_show("{}"), R"({"shelves":{},"spare":null})");
  EXPECT_EQ(read_and_show(R"({"spare": null})"), read_and_show("{}"));
  EXPECT_EQ(read_and_show(R"({"shelves": {"Top": {"lowest": "-9", "OPEN": "False"}},
                              "spare": {"labels": ["a"]}})"),
            R"({"shelves":{"top":{"lowest":-9,"open":false,"labels":[]}},)"
            R"("spare":{"open":true,"labels":["a"]}})");
}

TEST(Table, ARefusalNamesTheNestedKeyAndItsHome) {
  EXPECT_EQ(
      read_and_show(R"({"shelves": {"a": {"lowest": -10}}})"),
      R"(store.json, line 1: shelves.a.lowest: must be a whole number from -9 to 9, not "-10")");
  EXPECT_THAT(read_and_show(R"({"spare": {"open": 1}})"), HasSubstr("must be true or false"));
  EXPECT_THAT(read_and_show(R"({"spare": {"open": "no"}})"), HasSubstr("is not true or false"));
  EXPECT_THAT(read_and_show(R"({"open": true})"),
              testing::EndsWith("shelves, spare. A key of that name belongs in a shelf"));
}

TEST(Table, TheSchemaFollowsTheRows) {
  const std::string schema = compact_json(store_type().schema);
  EXPECT_THAT(schema, HasSubstr(R"("open":{"description":"O.","type":"boolean","default":true})"));
  EXPECT_THAT(schema, HasSubstr(R"("spare":{"description":"P.","type":["object","null"])"));
  EXPECT_THAT(schema, HasSubstr(R"("type":"integer","minimum":-9,"maximum":9})"));
}

}  // namespace
}  // namespace tidepool::config
