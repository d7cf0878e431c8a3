#include <string>
#include <string_view>

#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/fake_clock.h"
#include "widetable/index.h"

namespace widetable::test {
namespace {

class NullsTest : public DatabaseFixture {
 protected:
  NullsTest() : DatabaseFixture({.families = {{"f"}}, .types = {{"f", "n", ValueType::kInt64}}}) {}

  void SetThenNull(std::string_view key) {
    Must(table.Apply(key, Mutation().SetInt64("f", "n", 7, At(10))));
    Must(table.Apply(key, Mutation().SetNull("f", "n", At(20))));
  }
};

TEST_F(NullsTest, TheBytesNeverChange) { EXPECT_EQ(kNullValue, "\377widetable:null\376\377"); }

TEST_F(NullsTest, ANullHidesTheValueAndKeepsThePast) {
  SetThenNull("k");
  const Row now = Must(table.ReadRow("k", {.filter = Filter::Column("f", "n")}));
  EXPECT_EQ(now.Find("f", "n"), std::nullopt);
  EXPECT_STATUS(now.FindInt64("f", "n"), kNotFound);
  ASSERT_EQ(now.cells().size(), 2);
  EXPECT_TRUE(now.cells()[0].is_null());
  EXPECT_FALSE(now.cells()[1].is_null());
  const Row past = Must(table.ReadRow("k", {.filter = Filter::AsOf(At(19))}));
  EXPECT_EQ(Must(past.FindInt64("f", "n")), 7);
}

TEST_F(NullsTest, NoFilterOfValuesPassesANull) {
  SetThenNull("k");
  for (const Filter& filter : {Filter::ValueRange(ByteRange::All()), Filter::ValueRegex("\\C*"),
                               Filter::ValueBitmask(std::string(kNullValue.size(), '\0'))}) {
    EXPECT_TRUE(Must(table.ReadRow("k", {Filter::Chain({Filter::Latest(1), filter})})).empty());
  }
}

TEST_F(NullsTest, UpdatesStartAfresh) {
  SetThenNull("k");
  ASSERT_OK(table.Apply("k", Mutation().SetNull("f", "log")));
  const Row row =
      Must(table.ReadModifyWrite("k", RowUpdate().Increment("f", "n", 2).Append("f", "log", "a")));
  EXPECT_EQ(Must(row.FindInt64("f", "n")), 2);
  EXPECT_EQ(row.Find("f", "log"), "a");
}

TEST_F(NullsTest, ANullFreesAUniqueValueAndIsNotIndexed) {
  SetThenNull("a");
  const Index index = Must(Index::Create(
      database, {.table = "t", .name = "i", .family = "f", .qualifier = "n", .unique = true}));
  SetThenNull("b");
  ASSERT_OK(table.Apply("c", Mutation().SetInt64("f", "n", 7)));
  EXPECT_EQ(KeysText(index.Query(ByteRange::All())), "c");
  ASSERT_OK(table.Apply("b", Mutation().SetInt64("f", "n", 8)));
  EXPECT_EQ(KeysText(index.Query(ByteRange::All())), "c b");
}

}  // namespace

}  // namespace widetable::test
