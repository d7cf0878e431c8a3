// Tablets that follow the load: what is measured, and what splits and merges for it.

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/random.h"

namespace widetable::test {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;

class LoadTest : public DatabaseFixture {
 protected:
  static constexpr int kRows = 1000;
  static constexpr int kBusy = 800;

  explicit LoadTest(std::vector<std::string> split_keys = {})
      : DatabaseFixture({.families = {{"f"}},
                         .split_keys = std::move(split_keys),
                         .tablet_rows_per_second = kBusy},
                        SimulatedMachine(internal::Environment())) {
    for (int row = 0; row < kRows; ++row) Write(row);
    Must(database.Flush());
    Pass(seconds(60));
  }

  void Write(int row) { Must(table.Apply(NumberedKey(row), Mutation().Set("f", "q", "v", At(1)))); }
  void Read(int row) { Must(table.ReadRow(NumberedKey(row))); }
  int AnyRow() { return static_cast<int>(random_.Below(kRows)); }

  // Calls `use` at `rate` for `time`, with the background work looking in each second.
  void Pass(seconds time, int rate = 0, const std::function<void()>& use = nullptr) {
    for (; time > seconds(0); --time) {
      for (int i = 0; i < rate; ++i) use();
      machine.clock().Advance(seconds(1));
      machine.executor().RunUntilIdle();
    }
  }

  std::vector<TabletInfo> Tablets() const { return Must(table.ListTablets()); }
  std::vector<std::string> Starts() const {
    std::vector<std::string> starts;
    for (const TabletInfo& tablet : Tablets()) starts.emplace_back(tablet.rows.start());
    return starts;
  }
  Statistics Figures() const { return Must(database.GetStatistics()); }

 private:
  Random random_{1};
};

TEST_F(LoadTest, ABusyTabletSplitsAndColdOnesMergeWithoutMovingData) {
  const std::string contents = Contents();
  const Statistics before = Figures();
  Pass(seconds(40), 3 * kBusy, [&] { Read(AnyRow()); });
  EXPECT_EQ(Tablets().size(), 4);
  for (const TabletInfo& tablet : Tablets()) {
    EXPECT_NEAR(tablet.reads_per_second, 0.75 * kBusy, 0.15 * kBusy);
    EXPECT_EQ(tablet.writes_per_second, 0);
  }

  Pass(seconds(55));
  EXPECT_EQ(Tablets().size(), 4);
  Pass(seconds(20));
  EXPECT_EQ(Tablets().size(), 1);
  EXPECT_EQ(Tablets()[0].runs, 1);
  EXPECT_EQ(Tablets()[0].reads_per_second, 0);
  EXPECT_EQ(Figures().merges, 3);
  EXPECT_EQ(Figures().compaction_bytes_written, before.compaction_bytes_written);
  EXPECT_EQ(Contents(), contents);
  ReopenAfterDeath();
  EXPECT_EQ(Tablets().size(), 1);
  EXPECT_EQ(Contents(), contents);
}

TEST_F(LoadTest, ALoadThatHoversAroundTheThresholdDoesNotMakeTabletsFlap) {
  for (int round = 0; round < 3; ++round) {
    Pass(seconds(20), kBusy * 5 / 4, [&] { Read(AnyRow()); });
    Pass(seconds(90), kBusy / 3, [&] { Read(AnyRow()); });
  }
  EXPECT_EQ(Figures().splits, 1);
  EXPECT_EQ(Figures().merges, 0);
}

TEST_F(LoadTest, AQuietTabletDoesNotSplit) {
  Pass(seconds(30), kBusy * 3 / 4, [&] { Read(AnyRow()); });
  EXPECT_EQ(Tablets().size(), 1);
}

TEST_F(LoadTest, ASingleHotRowIsNamedAndNotSplitFor) {
  int calls = 0;
  Pass(seconds(30), 2 * kBusy, [&] { ++calls % 20 == 0 ? Read(AnyRow()) : Write(7); });
  EXPECT_EQ(Tablets().size(), 1);
  const std::vector<HotRow> rows = Must(table.ListHotRows({.limit = 3}));
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0].key, NumberedKey(7));
  EXPECT_NEAR(rows[0].writes_per_second, 1.9 * kBusy, 0.15 * kBusy);
  EXPECT_TRUE(rows[0].hotspot);
  EXPECT_FALSE(rows[1].hotspot);
}

TEST_F(LoadTest, AHotRowAmongBusyOnesGetsATabletToItself) {
  int calls = 0;
  Pass(seconds(60), 4 * kBusy, [&] { Read(++calls % 2 == 0 ? AnyRow() : 500); });
  const std::vector<std::string> starts = Starts();
  const auto own = std::ranges::find(starts, NumberedKey(500));
  ASSERT_LT(own + 1, starts.end());
  EXPECT_EQ(own[1], NumberedKey(500) + '\0');
}

TEST_F(LoadTest, AHotspotThatMovesOnIsShownButNotChased) {
  int next = kRows;
  Pass(seconds(25), 2 * kBusy, [&] { Write(next++); });
  ASSERT_EQ(Tablets().size(), 1);
  EXPECT_NEAR(Tablets()[0].writes_per_second, 2 * kBusy, 0.2 * kBusy);
  EXPECT_FALSE(Must(table.ListHotRows())[0].hotspot);
}

TEST_F(LoadTest, AScanCountsEachRowAndTablesAreCountedApart) {
  const Table other = Must(database.CreateTable("other", UsualSchema()));
  Pass(seconds(20), 1, [&] { KeysText(table.ReadRows(RowRange::Before(NumberedKey(100)))); });
  EXPECT_NEAR(Tablets()[0].reads_per_second, 100, 1e-6);
  EXPECT_EQ(Must(table.ListHotRows({.limit = SIZE_MAX})).size(), 100);
  EXPECT_TRUE(Must(other.ListHotRows()).empty());
}

TEST_F(LoadTest, TheSampleStaysSmallWithLongKeys) {
  const std::string filler(kMaxRowKeyBytes - 10, 'x');
  Pass(seconds(3), 2000, [&] { Must(table.ReadRow(NumberedKey(AnyRow()) + filler)); });
  EXPECT_LT(Must(table.ListHotRows({.limit = SIZE_MAX})).size(), 100);
}

TEST_F(LoadTest, RowsThatAreOnlyInMemorySplitToo) {
  ASSERT_OK(table.DropRows(RowRange::All()));
  ASSERT_OK(table.Compact());
  Pass(seconds(15), kBusy * 3 / 2, [&] { Write(AnyRow()); });
  ASSERT_EQ(Tablets().size(), 2);
  const std::string contents = Contents();
  Reopen();
  EXPECT_EQ(Tablets().size(), 2);
  EXPECT_EQ(Contents(), contents);
}

class PresplitTest : public LoadTest {
 protected:
  PresplitTest() : LoadTest({NumberedKey(600), NumberedKey(300), NumberedKey(600)}) {}
};

TEST_F(PresplitTest, SplitKeysHoldFromTheStartAndForGood) {
  EXPECT_THAT(Must(table.GetSchema()).split_keys, ElementsAre(NumberedKey(300), NumberedKey(600)));
  Pass(seconds(200));
  EXPECT_THAT(Starts(), ElementsAre("", NumberedKey(300), NumberedKey(600)));

  const Table fresh = Must(database.CreateTable("fresh", {.split_keys = {"m"}}));
  EXPECT_EQ(Must(fresh.ListTablets()).size(), 2);
  ReopenAfterDeath();
  EXPECT_EQ(Must(Must(database.OpenTable("fresh")).ListTablets()).size(), 2);
}

TEST_F(PresplitTest, BadSettingsAreRefused) {
  TableSchema schema;
  for (std::size_t i = 0; i < kMaxSplitKeys; ++i) schema.split_keys.push_back(std::to_string(i));
  EXPECT_EQ(Must(Must(database.CreateTable("a", schema)).ListTablets()).size(), kMaxSplitKeys + 1);
  schema.split_keys.emplace_back("one more");
  EXPECT_STATUS(database.CreateTable("b", schema), kInvalidArgument, "kMaxSplitKeys");
  EXPECT_STATUS(database.CreateTable("b", {.split_keys = {""}}), kInvalidArgument, "split_keys");
  EXPECT_STATUS(database.CreateTable("b", {.tablet_rows_per_second = 0}), kInvalidArgument,
                "tablet_rows_per_second");
}

TEST(MergeTest, TabletsThatDeletesHaveEmptiedMergeAndLargeOnesDoNot) {
  TestTable test({.families = {{"f"}}, .tablet_bytes = 30'000});
  Random random(1);
  for (int row = 0; row < 2000; ++row) {
    ASSERT_OK(test.table.Apply(NumberedKey(row), Mutation().Set("f", "q", random.Bytes(100))));
  }
  const auto settle = [&] {
    for (int round = 0; round < 2; ++round) {
      Must(test.database.Flush());
      Must(test.database.WaitForCompaction());
      test.machine.clock().Advance(std::chrono::minutes(2));
    }
    return Must(test.table.ListTablets()).size();
  };
  const std::size_t tablets = settle();
  EXPECT_GT(tablets, 6);
  EXPECT_EQ(settle(), tablets);

  ASSERT_OK(test.table.DropRows(RowRange::Open(NumberedKey(0), NumberedKey(1999))));
  EXPECT_EQ(settle(), 1);
  EXPECT_EQ(KeysText(test.table.ReadRows(RowRange::All())), "row00000 row01999");
}

}  // namespace
}  // namespace widetable::test
