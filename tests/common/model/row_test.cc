#include "widetable/row.h"

#include <optional>
#include <string>
#include <utility>

#include "support/database_fixture.h"

namespace widetable::test {
namespace {

constexpr const char* kCells = "f:@1=[x] f:a@2=new[x] f:a@1=old[x] f:ab@1=b[x] g:a@1=c[x]";

// Its database is gone by the time it returns.
Row SampleRow() {
  const TestTable t;
  Must(t.table.Apply("key", Mutation()
                                .Set("g", "a", "c", At(1))
                                .Set("f", "ab", "b", At(1))
                                .Set("f", "a", "old", At(1))
                                .Set("f", "a", "new", At(2))
                                .Set("f", "", "", At(1))));
  return Must(t.table.ReadRow("key", {Filter::Label("x")}));
}

TEST(RowTest, FindsTheNewestValueOfAColumn) {
  const Row row = SampleRow();
  EXPECT_EQ(row.Find("f", "a"), "new");
  EXPECT_EQ(row.Find("g", "a"), "c");
  EXPECT_EQ(row.Find("f", ""), "");
  EXPECT_EQ(row.Find("f", "aa"), std::nullopt);
  EXPECT_EQ(row.Find("h", "a"), std::nullopt);
}

TEST(RowTest, ListsTheVersionsOfAColumn) {
  const Row row = SampleRow();
  ASSERT_EQ(row.Versions("f", "a").size(), 2);
  EXPECT_EQ(row.Versions("f", "a")[0].value(), "new");
  EXPECT_EQ(row.Versions("f", "a")[1].value(), "old");
  EXPECT_TRUE(row.Versions("g", "").empty());
}

TEST(RowTest, AnEmptyRowHasNoKeyAndNoCells) {
  const Row empty;
  Row row = SampleRow();
  row = empty;
  EXPECT_TRUE(row.empty());
  EXPECT_EQ(row.key(), "");
  EXPECT_EQ(row.Find("f", "a"), std::nullopt);
  EXPECT_FALSE(row.continues());
}

TEST(RowTest, ACopyOwnsItsBytes) {
  std::optional<Row> original = SampleRow();
  const Row constructed = *original;
  Row assigned;
  assigned = *original;
  EXPECT_NE(constructed.cells()[1].value().data(), original->cells()[1].value().data());
  original.reset();
  EXPECT_EQ(constructed.key(), "key");
  EXPECT_EQ(CellsText(constructed), kCells);
  EXPECT_EQ(CellsText(assigned), kCells);

  const Row& same = assigned;
  assigned = same;
  EXPECT_EQ(CellsText(assigned), kCells);
}

TEST(RowTest, AMoveCopiesNoBytes) {
  Row original = SampleRow();
  const char* const bytes = original.cells()[1].value().data();
  Row constructed = std::move(original);
  Row assigned = SampleRow();
  assigned = std::move(constructed);
  EXPECT_EQ(assigned.cells()[1].value().data(), bytes);
  EXPECT_EQ(CellsText(assigned), kCells);
}

}  // namespace
}  // namespace widetable::test
