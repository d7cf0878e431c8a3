// Both sides of each limit. Those of filters are in tests/common/model/filter_test.cc.
#include "widetable/limits.h"

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

using LimitsTest = DatabaseFixture;

testing::AssertionResult NamesLimit(const absl::Status& status, std::size_t limit) {
  return HasCode(status, absl::StatusCode::kInvalidArgument, absl::StrCat(limit));
}

TEST_F(LimitsTest, RowKey) {
  const std::string longest(kMaxRowKeyBytes, '\xff');
  const std::string too_long = longest + 'k';
  const Mutation set = Mutation().Set("f", "q", "v", At(1));
  ASSERT_OK(table.Apply(longest, set));
  EXPECT_TRUE(NamesLimit(table.Apply(too_long, set), kMaxRowKeyBytes));
  EXPECT_TRUE(NamesLimit(table.BulkApply({{{too_long, set}}}).at(0), kMaxRowKeyBytes));
  EXPECT_TRUE(NamesLimit(table.CheckAndMutate(too_long, {}, {set, set}).status(), kMaxRowKeyBytes));
  EXPECT_TRUE(NamesLimit(table.Increment(too_long, "f", "n", 1).status(), kMaxRowKeyBytes));
  EXPECT_TRUE(NamesLimit(table.ReadRow(too_long).status(), kMaxRowKeyBytes));
  EXPECT_TRUE(
      NamesLimit(table.ReadRows(RowSet::Keys({too_long})).begin()->status(), kMaxRowKeyBytes));
  Reopen();
  EXPECT_EQ(Contents(), Escape(longest) + "{f:q@1=v}");
  // A bound that includes the longest key is held as a longer string.
  const RowRange only = RowRange::Closed(longest, longest);
  EXPECT_EQ(KeysText(table.ReadRows(only, {.reversed = true})), Escape(longest));
  EXPECT_EQ(KeysText(table.ReadRows(only, {.resume_after = longest})), "");
  ASSERT_OK(table.DropRows(only));
  ReopenAfterDeath();
  EXPECT_EQ(Contents(), "");
}

TEST_F(LimitsTest, Qualifier) {
  const std::string longest(kMaxQualifierBytes, 'q');
  const std::string too_long = longest + 'q';
  Mutation wide;
  for (const char* family : {"f", "g"}) {
    for (char last = 'a'; last <= 'q'; ++last) wide.Set(family, longest.substr(1) + last, "v");
  }
  ASSERT_OK(table.Apply("r", wide));
  for (const Mutation& mutation :
       {Mutation().Set("f", too_long, "v"), Mutation().AddToCell("sum", too_long, 1, At(0)),
        Mutation().DeleteColumn("f", too_long)}) {
    EXPECT_TRUE(NamesLimit(table.Apply("r", mutation), kMaxQualifierBytes));
  }
  EXPECT_TRUE(NamesLimit(table.Increment("r", "f", too_long, 1).status(), kMaxQualifierBytes));
  Reopen();
  EXPECT_EQ(Must(table.ReadRow("r")).cells().size(), 34);
  EXPECT_EQ(Must(table.ReadRow("r", {Filter::Column("g", longest)})).Find("g", longest), "v");
}

TEST_F(LimitsTest, Operations) {
  Mutation mutation;
  RowUpdate update;
  for (std::size_t i = 0; i < kMaxOperations; ++i) {
    mutation.Set("f", absl::StrCat(i), "", At(1));
    update.Increment("g", absl::StrCat(i % 1000), 1);
  }
  ASSERT_OK(table.Apply("r", mutation));
  EXPECT_EQ(Must(table.ReadModifyWrite("r", update)).Find("g", "7"),
            EncodeInt64(kMaxOperations / 1000));

  mutation.DeleteRow();
  update.Append("g", "q", "v");
  EXPECT_TRUE(NamesLimit(table.Apply("r", mutation), kMaxOperations));
  EXPECT_TRUE(
      NamesLimit(table.CheckAndMutate("r", {}, {.if_false = mutation}).status(), kMaxOperations));
  EXPECT_TRUE(NamesLimit(table.ReadModifyWrite("r", update).status(), kMaxOperations));
  EXPECT_EQ(Must(table.ReadRow("r")).cells().size(), kMaxOperations + 1000);
}

// Such a delete makes the engine add deletes of its own, which must not count against the caller.
TEST_F(LimitsTest, OperationsThatDeleteVersionsUnderAVersionLimit) {
  ASSERT_OK(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxVersions(1))));
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "7", "v", At(1)).Set("f", "7", "v", At(2))));
  Mutation mutation;
  for (std::size_t i = 0; i < kMaxOperations; ++i) {
    mutation.DeleteColumn("f", absl::StrCat(i), {.start = At(2)});
  }
  ASSERT_OK(table.Apply("r", mutation));
  ReopenAfterDeath();
  EXPECT_EQ(Contents(), "");
}

TEST_F(LimitsTest, TableName) {
  const std::string longest(kMaxTableNameBytes, 't');
  EXPECT_OK(database.CreateTable(longest, {}));
  EXPECT_TRUE(NamesLimit(database.CreateTable(longest + 't', {}).status(), kMaxTableNameBytes));
}

TEST_F(LimitsTest, FamilyName) {
  const std::string longest(kMaxFamilyNameBytes, 'f');
  ASSERT_OK(table.Alter(SchemaChange().AddFamily({.name = longest, .storage = {longest}})));
  ASSERT_OK(table.Apply("r", Mutation().Set(longest, "q", "v", At(1))));
  EXPECT_TRUE(
      NamesLimit(table.Alter(SchemaChange().AddFamily({longest + 'f'})), kMaxFamilyNameBytes));
  EXPECT_TRUE(NamesLimit(table.Alter(SchemaChange().SetStorage("f", {longest + 'f'})),
                         kMaxFamilyNameBytes));
  // Its length is that of "f" in one byte.
  EXPECT_FALSE(table.Apply("r", Mutation().Set(std::string(257, 'f'), "q", "v")).ok());
  Reopen();
  EXPECT_EQ(Contents(), "r{" + longest + ":q@1=v}");
}

TEST_F(LimitsTest, GcRuleParts) {
  GcRule deepest = GcRule::MaxVersions(1);
  for (std::size_t parts = 1; parts < kMaxGcRuleParts; ++parts) deepest = GcRule::Union({deepest});
  ASSERT_OK(table.Alter(SchemaChange().SetGcRule("f", deepest)));
  for (const GcRule& rule :
       {GcRule::Union({deepest}), GcRule::Intersection(std::vector<GcRule>(kMaxGcRuleParts))}) {
    EXPECT_TRUE(NamesLimit(table.Alter(SchemaChange().SetGcRule("f", rule)), kMaxGcRuleParts));
  }
  Reopen();
  EXPECT_EQ(Must(table.GetSchema()).families.front().gc, deepest);
}

TEST_F(LimitsTest, PieceBytes) {
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "q", "v")));
  const auto first = [&](std::size_t bytes) {
    return table.ReadRows(RowRange::All(), {.piece_bytes = bytes}).begin()->status();
  };
  EXPECT_STATUS(first(0), kInvalidArgument, "piece_bytes");
  EXPECT_OK(first(1));
  EXPECT_OK(first(kMaxRowBytes / 2));
  EXPECT_STATUS(first(kMaxRowBytes / 2 + 1), kInvalidArgument, "piece_bytes");
}

TEST(MemoryLimitTest, MemoryBudget) {
  const TempDirectory directory;
  EXPECT_TRUE(
      NamesLimit(Database::Open(directory.path(), {.memory_budget = kMinMemoryBudget - 1}).status(),
                 kMinMemoryBudget));
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
  EXPECT_OK(Database::Open(directory.path(), {.memory_budget = kMinMemoryBudget}));
}

// On real files, and with the least budget, which these mutations far exceed.
class LargeLimitsTest : public testing::Test {
 protected:
  void SetUp() override {
    if (kSanitized) GTEST_SKIP() << "Takes gigabytes of memory under a sanitizer.";
  }

  TempDirectory directory;
  Database database = Must(Database::Open(directory.path(), {.memory_budget = kMinMemoryBudget}));
  Table table = Must(database.CreateTable("t", {.families = {{"f"}}}));
};

TEST_F(LargeLimitsTest, Value) {
  std::string value(kMaxValueBytes + 1, 'v');
  EXPECT_TRUE(NamesLimit(table.Apply("r", Mutation().Set("f", "q", value)), kMaxValueBytes));
  value.pop_back();
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "q", value)));
  EXPECT_TRUE(NamesLimit(table.ReadModifyWrite("r", RowUpdate().Append("f", "q", "v")).status(),
                         kMaxValueBytes));
  ASSERT_OK(database.Flush());
  const Row row = Must(table.ReadRow("r"));
  EXPECT_TRUE(row.cells().size() == 1 && row.Find("f", "q") == value);
}

TEST_F(LargeLimitsTest, MutationAndRow) {
  static_assert(kMaxMutationBytes == kMaxRowBytes);
  {
    // With its family and qualifier, each cell is a quarter of the limit.
    const std::string value(kMaxMutationBytes / 4 - 2, 'v');
    Mutation mutation;
    for (const char* qualifier : {"a", "b", "c", "d"}) mutation.Set("f", qualifier, value);
    ASSERT_OK(table.Apply("r", mutation));
    EXPECT_TRUE(NamesLimit(table.Apply("r", mutation.Set("f", "", "")), kMaxMutationBytes));
  }
  EXPECT_EQ(Must(table.ReadRow("r")).cells().size(), 4);

  ASSERT_OK(table.Apply("r", Mutation().Set("f", "", "")));
  EXPECT_STATUS(table.ReadRow("r"), kFailedPrecondition, absl::StrCat(kMaxRowBytes));
  EXPECT_STATUS(*table.ReadRows(RowRange::All()).begin(), kFailedPrecondition, "piece_bytes");
  EXPECT_EQ(Must(table.ReadRow("r", {Filter::StripValue()})).cells().size(), 5);
  EXPECT_TRUE(Must(table.CheckAndMutate("r", {}, {.if_false = Mutation().DeleteRow()})));
  std::vector<std::size_t> cells_by_piece;
  for (const auto& piece : table.ReadRows(RowRange::All(), {.piece_bytes = 1 << 20})) {
    ASSERT_OK(piece);
    cells_by_piece.push_back(piece->cells().size());
  }
  EXPECT_EQ(cells_by_piece, (std::vector<std::size_t>{2, 1, 1, 1}));
}

}  // namespace
}  // namespace widetable::test
