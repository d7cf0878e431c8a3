// Worked examples of Bigtable's rules, which hold the engine to them without the model's help.
#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "support/database_fixture.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;
using Int64Limits = std::numeric_limits<std::int64_t>;

using TableTest = DatabaseFixture;

TEST_F(TableTest, ABadEntryOfABatchFailsAlone) {
  const Mutation set = Mutation().Set("f", "q", "v", At(1));
  const std::vector<RowMutation> batch = {
      {"a", set}, {"b", Mutation(set).DeleteFamily("stranger")}, {"c", {}}, {"d", set}};
  const std::vector<absl::Status> statuses = table.BulkApply(batch);
  ASSERT_EQ(statuses.size(), 4);
  EXPECT_OK(statuses[0]);
  EXPECT_STATUS(statuses[1], kNotFound, "stranger");
  EXPECT_STATUS(statuses[2], kInvalidArgument);
  EXPECT_OK(statuses[3]);
  EXPECT_EQ(Contents(), "a{f:q@1=v} d{f:q@1=v}");
}

TEST_F(TableTest, ABatchOfManyCommitsAppliesInOrder) {
  constexpr int kEntries = 20'000;
  std::vector<RowMutation> batch(kEntries);
  for (int i = 0; i < kEntries; ++i) {
    batch[i] = {NumberedKey(i % 7),
                Mutation()
                    .Set("f", "q", NumberedKey(i) + std::string(100, '.'), At(1))
                    .AddToCell("sum", "n", 1, At(1))};
  }
  for (const absl::Status& status : table.BulkApply(batch)) ASSERT_OK(status);
  const Row row = Must(table.ReadRow(batch.back().key));
  EXPECT_EQ(row.Find("f", "q"), NumberedKey(kEntries - 1) + std::string(100, '.'));
  EXPECT_EQ(row.Find("sum", "n"), EncodeInt64((kEntries + 6) / 7));
}

TEST_F(TableTest, AMutationOwnsItsBytesAndCanBeReused) {
  Mutation mutation;
  EXPECT_TRUE(mutation.empty());
  std::string value = "first";
  mutation.Set("f", "q", value, At(1));
  value = "other";
  ASSERT_OK(table.Apply("a", mutation));
  mutation.Clear();
  EXPECT_TRUE(mutation.empty());
  ASSERT_OK(table.Apply("b", mutation.Set("g", "q", value, At(1))));
  EXPECT_EQ(Contents(), "a{f:q@1=first} b{g:q@1=other}");
}

TEST_F(TableTest, ReadModifyWriteRunsItsRulesInOrderAndReturnsOnlyNewCells) {
  const Timestamp future = FakeClock::kStart + 1h;
  ASSERT_OK(table.Apply("r", Mutation()
                                 .Set("f", "log", "a", At(1))
                                 .Set("f", "other", "x", At(1))
                                 .Set("g", "n", EncodeInt64(Int64Limits::max()), future)));
  const std::string log = CellText("f", "log", FakeClock::kStart, "abc");
  const std::string wrapped = CellText("g", "n", future, EncodeInt64(Int64Limits::min()));
  EXPECT_EQ(
      CellsText(table.ReadModifyWrite(
          "r", RowUpdate().Increment("g", "n", 1).Append("f", "log", "b").Append("f", "log", "c"))),
      log + " " + wrapped);
  EXPECT_EQ(CellsText(table.ReadRow("r")), log + " f:log@1=a f:other@1=x " + wrapped);
}

TEST_F(TableTest, EachTimestampOfAnAggregateIsAnAccumulatorThatADeleteResets) {
  ASSERT_OK(table.Alter(SchemaChange()
                            .AddFamily({.name = "max", .aggregation = Aggregation::kMax})
                            .AddFamily({.name = "min", .aggregation = Aggregation::kMin})));
  for (const auto& [family, result] : {std::pair{"max", 7}, {"min", -5}, {"sum", 5}}) {
    ASSERT_OK(table.Apply(
        family, Mutation().AddToCell(family, "", 7, At(1)).AddToCell(family, "", 99, At(2))));
    ASSERT_OK(database.Flush());
    ASSERT_OK(table.Apply(family, Mutation()
                                      .MergeToCell(family, "", EncodeInt64(-5), At(1))
                                      .AddToCell(family, "", 3, At(1))
                                      .DeleteColumn(family, "", {.start = At(2)})
                                      .AddToCell(family, "", 4, At(2))));
    EXPECT_EQ(CellsText(table.ReadRow(family)),
              CellText(family, "", At(2), EncodeInt64(4)) + " " +
                  CellText(family, "", At(1), EncodeInt64(result)));
  }
}

class FilterExampleTest : public DatabaseFixture {
 protected:
  FilterExampleTest() {
    Must(table.Apply("r", Mutation()
                              .Set("f", "a", "old", At(1))
                              .Set("f", "a", "new", At(3))
                              .Set("f", "b", "x\ny", At(2))
                              .Set("g", "a", "\xe9", At(2))));
  }

  std::string Output(const Filter& filter) const { return CellsText(table.ReadRow("r", {filter})); }
};

TEST_F(FilterExampleTest, APatternMatchesTheWholeFieldAsBytes) {
  EXPECT_EQ(Output(Filter::ValueRegex("ol")), "");
  EXPECT_EQ(Output(Filter::ValueRegex("x.y")), "");
  EXPECT_EQ(Output(Filter::ValueRegex("x\\Cy")), R"(f:b@2=x\ny)");
  EXPECT_EQ(Output(Filter::ValueRegex(".")), R"(g:a@2=\xe9)");
  EXPECT_EQ(Output(Filter::ValueRegex("\xe9")), R"(g:a@2=\xe9)");
}

TEST_F(FilterExampleTest, TheOrderOfAChainMatters) {
  EXPECT_EQ(Output(Filter::Chain({Filter::Value("old"), Filter::Latest(1)})), "f:a@1=old");
  EXPECT_EQ(Output(Filter::Chain({Filter::Latest(1), Filter::Value("old")})), "");
}

TEST_F(FilterExampleTest, AsOfIncludesItsTimeAndARangeExcludesItsEnd) {
  EXPECT_EQ(Output(Filter::AsOf(At(2))), R"(f:a@1=old f:b@2=x\ny g:a@2=\xe9)");
  EXPECT_EQ(Output(Filter::AsOf(At(0))), "");
  EXPECT_EQ(Output(Filter::TimestampRange({At(1), At(2)})), "f:a@1=old");
}

TEST_F(FilterExampleTest, DuplicatesCountAsCells) {
  EXPECT_EQ(Output(Filter::Chain({Filter::Interleave({{}, {}}), Filter::CellsPerRowLimit(3)})),
            "f:a@3=new f:a@3=new f:a@1=old");
}

TEST_F(FilterExampleTest, ASinkBypassesTheRestOfItsChain) {
  const Filter tap = Filter::Chain({Filter::Family("g"), Filter::Label("tap"), Filter::Sink()});
  EXPECT_EQ(Output(Filter::Chain({Filter::Interleave({{}, tap}), Filter::CellsPerRowLimit(1),
                                  Filter::StripValue()})),
            R"(f:a@3= g:a@2=\xe9[tap])");
}

TEST_F(FilterExampleTest, ALaterFilterDoesNotChangeAnEarlierConditionsVerdict) {
  const Filter labelled = Filter::Condition(Filter::Family("g"), Filter::Label("yes"));
  const Filter both = Filter::Interleave({labelled, Filter::PassAll()});
  const Filter first = Filter::Chain({both, Filter::CellsPerRowLimit(2)});
  EXPECT_EQ(Output(Filter::Chain({first, Filter::Condition(Filter::PassAll(), Filter::PassAll())})),
            Output(first));
  EXPECT_THAT(Output(first), testing::HasSubstr("[yes]"));
}

TEST_F(FilterExampleTest, AConditionRunsItsBranchOnTheOriginalInput) {
  const Filter first = Filter::CellsPerRowLimit(1);
  EXPECT_EQ(Output(Filter::Condition(Filter::Family("g"), first)), "f:a@3=new");
  EXPECT_EQ(Output(Filter::Condition(Filter::Family("sum"), first)), "");
}

class ScanTest : public DatabaseFixture {
 protected:
  static constexpr int kRows = 1000;

  ScanTest() {
    for (int i = 0; i < kRows; ++i) {
      Must(table.Apply(NumberedKey(i), Mutation().Set("f", "a", "1").Set("f", "b", "2")));
    }
  }
};

TEST_F(ScanTest, PagesAddUpToTheWholeScan) {
  for (const bool reversed : {false, true}) {
    ScanOptions page = {.limit = 64, .reversed = reversed};
    std::string keys;
    for (int pages = 0; pages <= kRows / 64 + 1; ++pages) {
      for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All(), page)) {
        page.resume_after = Must(row).key();
        keys += *page.resume_after + " ";
      }
    }
    EXPECT_EQ(keys, KeysText(table.ReadRows(RowRange::All(), {.reversed = reversed})) + " ");
  }
}

TEST_F(ScanTest, ARowSampleDrawsWholeRowsAfreshForEachRead) {
  const ScanOptions sample = {Filter::RowSample(0.25)};
  int rows = 0;
  for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All(), sample)) {
    ASSERT_EQ(Must(row).cells().size(), 2);
    ++rows;
  }
  // Seven standard deviations.
  EXPECT_NEAR(rows, kRows * 0.25, 96);
  EXPECT_NE(KeysText(table.ReadRows(RowRange::All(), sample)),
            KeysText(table.ReadRows(RowRange::All(), sample)));
}

TEST_F(ScanTest, AReaderKeepsItsPlaceWhenMovedOrBegunAgain) {
  RowReader reader = table.ReadRows(RowSet::Keys({NumberedKey(3), NumberedKey(1), NumberedKey(2)}));
  ++reader.begin();
  RowReader moved = std::move(reader);
  reader = table.ReadRows(RowRange::All());
  reader = std::move(moved);
  EXPECT_EQ(KeysText(std::move(reader)), "row00002 row00003");
}

TEST_F(ScanTest, AStopRequestEndsAScanWhoseFilterLetsNothingThrough) {
  std::stop_source stop;
  RowReader reader = table.ReadRows(
      RowRange::All(), {.filter = Filter::ValueRegex("no such value"), .stop = stop.get_token()});
  stop.request_stop();
  EXPECT_STATUS(*reader.begin(), kCancelled);
  EXPECT_EQ(reader.stats().rows_seen, 0);
}

TEST_F(ScanTest, ALoopMayWriteToTheTableThatItReads) {
  int rows = 0;
  for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All())) {
    ASSERT_OK(table.Apply(std::string(Must(row).key()) + "+", Mutation().Set("g", "", "")));
    ASSERT_OK(table.Apply(NumberedKey(++rows), Mutation().DeleteRow()));
  }
  EXPECT_EQ(rows, kRows);
}

TEST_F(TableTest, ASnapshotHoldsEveryTableAndTheTimeStill) {
  const Table brief = Must(database.CreateTable("brief", {{{"f", GcRule::MaxAge(1s)}}}));
  for (const Table& each : {table, brief}) ASSERT_OK(each.Apply("r", Mutation().Set("f", "", "")));
  const Snapshot snapshot = Must(database.TakeSnapshot());

  machine.clock().Advance(1h);
  ASSERT_OK(brief.Compact());
  ASSERT_OK(database.DropTable("t"));
  ASSERT_OK(database.CreateTable("later", {}));

  EXPECT_EQ(KeysText(brief.ReadRows(RowRange::All())), "");
  for (const char* name : {"t", "brief"}) {
    EXPECT_EQ(KeysText(Must(snapshot.OpenTable(name)).ReadRows(RowRange::All())), "r");
  }
  EXPECT_STATUS(snapshot.OpenTable("later"), kNotFound, "later");
}

}  // namespace
}  // namespace widetable::test
