// Costs that must not grow faster than the work. They are counted here, and timed in bench/scaling.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "storage/maintenance/maintenance.h"
#include "support/database_fixture.h"
#include "support/model.h"
#include "support/random.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

SimulatedMachine RoomyMachine() {
  return SimulatedMachine({.memtable_bytes = 16 << 20, .cache_bytes = 1 << 20});
}

TEST(ScalingTest, ManySmallTablesShareFilesAndSurviveTheLossOfTheManifest) {
  constexpr int kTables = 50;
  TestTable t(TestTable::UsualSchema(), RoomyMachine());
  std::vector<Table> tables;
  tables.reserve(kTables);
  for (int i = 0; i < kTables; ++i)
    tables.push_back(Must(t.database.CreateTable(NumberedKey(i), {.families = {{"f"}}})));
  for (int flush = 0; flush < 4; ++flush) {
    for (const Table& table : tables)
      Must(table.Apply(NumberedKey(flush), Mutation().Set("f", "q", table.name())));
    ASSERT_OK(t.database.Flush());
    EXPECT_EQ(t.machine.Names(".rows").size(), flush + 1);
  }
  ASSERT_OK(t.database.WaitForCompaction());
  EXPECT_EQ(t.machine.Names(".rows").size(), 1);
  ASSERT_OK(t.database.DropTable("t"));
  const ModelTables expected = Must(ReadTables(t.database));
  ASSERT_OK(t.database.Close());

  EXPECT_THAT(
      Must(internal::Verify(SimulatedMachine::kDirectory, t.machine.environment())).problems,
      testing::IsEmpty());
  ASSERT_OK(internal::Backup(SimulatedMachine::kDirectory, "/backup", {}, t.machine.environment()));
  EXPECT_EQ(FirstDifference(expected, Must(ReadTables(Must(t.machine.OpenAt("/backup"))))), "");
  t.machine.disk().Replace(SimulatedMachine::PathOf(SimulatedMachine::kManifest), std::nullopt);
  ASSERT_OK(internal::Salvage(SimulatedMachine::kDirectory, "/salvaged", t.machine.environment()));
  EXPECT_EQ(FirstDifference(expected, Must(ReadTables(Must(t.machine.OpenAt("/salvaged"))))), "");
}

TEST(ScalingTest, DeletedRowsLeaveAFileThatTablesShare) {
  const TestTable t(TestTable::UsualSchema(), RoomyMachine());
  const auto secret = [](int table) { return Random(table).Bytes(40); };
  const auto is_on_disk = [&](int table) {
    return std::ranges::any_of(t.machine.Files(), [&](const auto& file) {
      return file.second.find(secret(table)) != std::string::npos;
    });
  };
  for (int i = 0; i < 40; ++i) {
    const Table table = Must(t.database.CreateTable(NumberedKey(i), {.families = {{"f"}}}));
    Must(table.Apply("row", Mutation().Set("f", "q", secret(i))));
  }
  ASSERT_OK(t.database.Flush());
  ASSERT_OK(t.database.DropTable(NumberedKey(1)));
  ASSERT_OK(t.database.Flush());
  t.machine.clock().Advance(std::chrono::hours(24));
  ASSERT_OK(t.database.WaitForCompaction());
  EXPECT_FALSE(is_on_disk(1));

  const Table table = Must(t.database.OpenTable(NumberedKey(2)));
  ASSERT_OK(table.Apply("row", Mutation().DeleteRow()));
  ASSERT_OK(table.Compact());
  EXPECT_FALSE(is_on_disk(2));
  EXPECT_TRUE(is_on_disk(3));
}

TEST(ScalingTest, AFlushTakesTheHeadOfAQueueAwayWithoutRewritingTheRest) {
  const TestTable t(TestTable::UsualSchema(), RoomyMachine());
  for (int job = 0; job < 5000; ++job)
    Must(t.table.Apply(NumberedKey(job), Mutation().Set("f", "q", "v")));
  ASSERT_OK(t.database.Flush());
  for (int job = 0; job < 200; ++job) Must(t.table.Apply(NumberedKey(job), Mutation().DeleteRow()));
  ASSERT_OK(t.database.Flush());
  ASSERT_OK(t.database.WaitForCompaction());
  RowReader head = t.table.ReadRows(RowRange::All(), {.limit = 1});
  EXPECT_EQ(Must(*head.begin()).key(), NumberedKey(200));
  EXPECT_EQ(head.stats().rows_seen, 1);
  EXPECT_EQ(Must(t.database.GetStatistics()).compaction_bytes_written, 0);
}

TEST(ScalingTest, AReadOfSomeColumnsDoesNotStepOverDeletedOnes) {
  const TestTable t(TestTable::UsualSchema(), RoomyMachine());
  Mutation events;
  Mutation deletes;
  for (int i = 0; i < 20'000; ++i) {
    events.Set("f", NumberedKey(i), "v", At(1));
    if (i != 10'000) deletes.DeleteColumn("f", NumberedKey(i));
  }
  for (const Mutation& mutation : {events, deletes}) {
    ASSERT_OK(t.table.Apply("row", mutation));
    ASSERT_OK(t.database.Flush());
  }
  RowReader rows = t.table.ReadRows(
      RowRange::All(), {.filter = Filter::ColumnRange("f", ByteRange::Prefix("row1000"))});
  EXPECT_EQ(CellsText(*rows.begin()), "f:row10000@1=v");
  EXPECT_LE(rows.stats().blocks_seen, 8);
}

// Some columns have so many versions that they go on from one piece of the row to the next.
TEST(ScalingTest, AReadOfManyColumnsOfAWideRowLoadsEachBlockOnce) {
  const TestTable t(TestTable::UsualSchema(), RoomyMachine());
  Random random(1);
  Mutation all;
  Mutation some;
  std::vector<ColumnName> wanted;
  for (const char* family : {"f", "g"}) {
    for (int column = 0; column < 300; ++column) {
      const bool is_wanted = column == 299 || random.OneIn(2);
      if (is_wanted) wanted.push_back({family, NumberedKey(column)});
      for (int version = random.OneIn(20) ? 100 : 1; version > 0; --version) {
        const std::string value = random.Bytes(10);
        all.Set(family, NumberedKey(column), value, At(version));
        if (is_wanted) some.Set(family, NumberedKey(column), value, At(version));
      }
    }
  }
  ASSERT_OK(t.table.Apply("all", all));
  ASSERT_OK(t.table.Apply("some", some));
  ASSERT_OK(t.database.Flush());

  RowReader whole = t.table.ReadRows(RowRange::Closed("all", "all"));
  ASSERT_OK(*whole.begin());
  RowReader part =
      t.table.ReadRows(RowRange::Closed("all", "all"), {.filter = Filter::Columns(wanted)});
  EXPECT_EQ(CellsText(*part.begin()), CellsText(t.table.ReadRow("some")));
  EXPECT_LE(part.stats().blocks_seen, whole.stats().blocks_seen);
}

TEST(ScalingTest, AnInterleaveOfConditionsTakesTwoPasses) {
  const TestTable t;
  Mutation mutation;
  std::vector<Filter> conditions;
  for (int i = 0; i < 100; ++i) {
    mutation.Set("f", NumberedKey(i), std::to_string(2 * i));
    conditions.push_back(
        Filter::Condition(Filter::Value(std::to_string(i)), Filter::Column("f", NumberedKey(i))));
  }
  ASSERT_OK(t.table.Apply("row", mutation));
  RowReader rows = t.table.ReadRows(RowRange::All(), {.filter = Filter::Interleave(conditions)});
  EXPECT_EQ(Must(*rows.begin()).cells().size(), 50);
  EXPECT_LE(rows.stats().cells_seen, 200);
}

TEST(ScalingTest, ThousandsOfDropsNeedFewFlushes) {
  const TestTable t(TestTable::UsualSchema(), RoomyMachine());
  for (int row = 0; row < 6000; ++row)
    Must(t.table.Apply(NumberedKey(row), Mutation().Set("f", "q", "v")));
  ASSERT_OK(t.database.Flush());
  std::string expected;
  for (int row = 0; row < 6000; row += 3) {
    ASSERT_OK(t.table.DropRows(RowRange::Closed(NumberedKey(row), NumberedKey(row + 1))));
    expected += (row > 0 ? " " : "") + NumberedKey(row + 2);
  }
  EXPECT_EQ(KeysText(t.table.ReadRows(RowRange::All())), expected);
  ASSERT_OK(t.database.Flush());
  EXPECT_EQ(KeysText(t.table.ReadRows(RowRange::All())), expected);
  EXPECT_LE(Must(t.database.GetStatistics()).flushes, 3);
}

TEST(ScalingTest, ASnapshotPagesPastLaterRows) {
  const TestTable t(TestTable::UsualSchema(), RoomyMachine());
  for (const int row : {0, 2000, 4000})
    Must(t.table.Apply(NumberedKey(row), Mutation().Set("f", "q", "v")));
  const Table frozen = Must(Must(t.database.TakeSnapshot()).OpenTable("t"));
  for (int row = 0; row < 5000; ++row)
    Must(t.table.Apply(NumberedKey(row), Mutation().Set("f", "q", "later")));
  // The first scans step over the later rows, and the others use a list of the visible ones.
  for (int scan = 0; scan < 3; ++scan) {
    EXPECT_EQ(KeysText(frozen.ReadRows(RowRange::After(NumberedKey(0)))), "row02000 row04000");
    EXPECT_EQ(KeysText(frozen.ReadRows(RowRange::Before(NumberedKey(4000)), {.reversed = true})),
              "row02000 row00000");
  }
}

TEST(ScalingTest, LongKeysWithASharedPrefixTakeLittleMoreDisk) {
  const auto disk_bytes = [](size_t prefix_bytes) {
    const TestTable t(TestTable::UsualSchema(), RoomyMachine());
    for (int row = 0; row < 3000; ++row) {
      Must(t.table.Apply(Random(row / 1000).Bytes(prefix_bytes) + NumberedKey(row),
                         Mutation().Set("f", "q", Random(row).Bytes(40))));
    }
    Must(t.table.Compact());
    return Must(t.database.GetStatistics()).tables[0].disk_bytes;
  };
  EXPECT_LT(disk_bytes(4000), 3 * disk_bytes(400));
}

TEST(ScalingTest, DatabasesShareOneQuarterOfTheDescriptors) {
  const SimulatedMachine machine = RoomyMachine();
  machine.disk().SetDescriptorLimit(80);
  std::vector<Database> databases;
  for (int i = 0; i < 6; ++i) {
    const Database& database =
        databases.emplace_back(Must(machine.OpenAt("/db" + std::to_string(i))));
    const Table table = Must(database.CreateTable("t", {.families = {{"f"}}}));
    for (int row = 0; row < 12; ++row) {
      Must(table.Apply(NumberedKey(row), Mutation().Set("f", "q", "v")));
      Must(database.Flush());
      Must(table.ReadRow(NumberedKey(row)));
    }
  }
  constexpr size_t kLocksAndLogs = 5;
  EXPECT_LE(machine.disk().OpenDescriptors(), 80 / 4 + databases.size() * kLocksAndLogs);
}

}  // namespace
}  // namespace widetable::test
