#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <map>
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

// Four flushes of large values, which a compaction then merges without copying them.
class LargeValuesTest : public DatabaseFixture {
 protected:
  static constexpr int kRows = 200;
  static constexpr size_t kValueBytes = 4000;

  LargeValuesTest()
      : DatabaseFixture({.families = {{"f", GcRule::MaxVersions(1)}, {"g"}}},
                        SimulatedMachine({.file_shape = {.least_linked_bytes = 1},
                                          .memtable_bytes = 4 << 20,
                                          .cache_bytes = 1 << 20})) {
    for (int flush = 0; flush < 4; ++flush) {
      for (int row = flush; row < kRows; row += 4) {
        Must(table.Apply(NumberedKey(row),
                         Mutation().Set("f", "large", ValueOf(row)).Set("f", "small", "s")));
      }
      Must(database.Flush());
    }
    value_files_ = machine.Names(".rows");
    Must(database.WaitForCompaction());
  }

  static std::string ValueOf(int row) { return Random(row).Bytes(kValueBytes); }
  uint64_t DiskBytes() const { return Must(database.GetStatistics()).tables[0].disk_bytes; }
  uint64_t Rewritten() const { return Must(database.GetStatistics()).compaction_bytes_written; }
  std::vector<absl::Status> Problems() const {
    return Must(internal::Verify(SimulatedMachine::kDirectory, machine.environment())).problems;
  }

  std::vector<std::string> value_files_;
};

TEST_F(LargeValuesTest, ACompactionLeavesThemWhereTheyAre) {
  EXPECT_EQ(Must(table.ListTablets())[0].runs, 1);
  EXPECT_LT(Rewritten(), kRows * kValueBytes / 20);
  EXPECT_THAT(machine.Names(".rows"), testing::IsSupersetOf(value_files_));
  EXPECT_NEAR(static_cast<double>(Must(table.SampleRowKeys()).back().offset_bytes),
              kRows * kValueBytes, kRows * 100);
  Reopen();
  for (int row = 0; row < kRows; ++row)
    EXPECT_EQ(Must(table.ReadRow(NumberedKey(row))).Find("f", "large"), ValueOf(row));
  EXPECT_THAT(Problems(), testing::IsEmpty());
}

// Two copies of a database give their next files the same ids, and so the same checksum seeds.
TEST(LinkedValuesTest, AFileFromADivergedCopyIsNoticed) {
  const TestTable origin(
      {.families = {{"f"}}},
      SimulatedMachine({.file_shape = {.least_linked_bytes = 1}, .memtable_bytes = 4 << 20}));
  Must(origin.database.Close());
  std::string linked;
  const auto diverge = [&](std::uint64_t seed) {
    SimulatedMachine machine = origin.machine.AfterProcessDeath();
    const Database database = Must(machine.Open());
    const Table table = Must(database.OpenTable("t"));
    Random random(seed);
    for (int flush = 0; flush < 4; ++flush) {
      for (int row = flush; row < 200; row += 4)
        Must(table.Apply(NumberedKey(row), Mutation().Set("f", "q", random.Bytes(4000))));
      Must(database.Flush());
    }
    linked = machine.Names(".rows").front();
    Must(database.WaitForCompaction());
    Must(database.Close());
    return machine;
  };
  SimulatedMachine mixed = diverge(1);
  mixed.disk().Replace(SimulatedMachine::PathOf(linked), diverge(2).Files().at(linked));

  EXPECT_FALSE(Must(internal::Salvage(SimulatedMachine::kDirectory, "/copy", mixed.environment()))
                   .damage.empty());
  const Table table = Must(Must(mixed.Open()).OpenTable("t"));
  EXPECT_STATUS(table.ReadRow(NumberedKey(0)), kDataLoss, linked);
  EXPECT_STATUS(table.Compact(), kDataLoss, linked);
}

TEST_F(LargeValuesTest, ArraysOfFloatsTakeLessDiskAndComeBackExactly) {
  const uint64_t before = DiskBytes();
  for (int row = 0; row < kRows; ++row)
    Must(table.Apply(NumberedKey(row), Mutation().Set("g", "q", Random(row).Floats(768))));
  ASSERT_OK(database.Flush());
  EXPECT_LT(DiskBytes() - before, kRows * 768 * 4 * 9 / 10);
  ASSERT_OK(table.Compact());
  for (int row = 0; row < kRows; ++row)
    EXPECT_EQ(Must(table.ReadRow(NumberedKey(row))).Find("g", "q"), Random(row).Floats(768));
  EXPECT_THAT(Problems(), testing::IsEmpty());

  const ModelTables expected = Must(ReadTables(database));
  ASSERT_OK(database.Close());
  ASSERT_OK(internal::Backup(SimulatedMachine::kDirectory, "/backup", {}, machine.environment()));
  ASSERT_OK(internal::Salvage(SimulatedMachine::kDirectory, "/salvaged", machine.environment()));
  for (const char* copy : {"/backup", "/salvaged"})
    EXPECT_EQ(FirstDifference(expected, Must(ReadTables(Must(machine.OpenAt(copy))))), "") << copy;
}

TEST_F(LargeValuesTest, TheirSpaceComesBackWhenTheyAreDeleted) {
  for (int row = 0; row < kRows; ++row) {
    if (row % 10 != 0) Must(table.Apply(NumberedKey(row), Mutation().DeleteColumn("f", "large")));
  }
  ASSERT_OK(database.Flush());
  ASSERT_OK(database.WaitForCompaction());
  EXPECT_LT(DiskBytes(), kRows * kValueBytes / 8);
  EXPECT_EQ(Must(table.ReadRow(NumberedKey(10))).Find("f", "large"), ValueOf(10));
}

TEST_F(LargeValuesTest, ADeletedOneLeavesTheDiskWithinADay) {
  ASSERT_OK(table.Apply(NumberedKey(7), Mutation().DeleteRow()));
  for (int hour = 0; hour <= 24; ++hour) {
    for (int row = 0; row < kRows; ++row)
      Must(table.Apply(NumberedKey(row), Mutation().Set("g", "q", "v", At(1))));
    ASSERT_OK(database.Flush());
    ASSERT_OK(database.WaitForCompaction());
    machine.clock().Advance(std::chrono::hours(1));
  }
  for (const auto& [name, bytes] : machine.Files())
    EXPECT_EQ(bytes.find(ValueOf(7)), std::string::npos) << name;
}

TEST_F(LargeValuesTest, ASalvageWithoutAManifestLeavesOutTheRowsThatWereReplaced) {
  ASSERT_OK(table.Apply(NumberedKey(7), Mutation().DeleteRow()));
  for (int row = 0; row < kRows; row += 2)
    Must(table.Apply(NumberedKey(row), Mutation().Set("g", "q", "v")));
  ASSERT_OK(database.Flush());
  // Reads of rows that lie in two runs set off a compaction of all.
  for (int read = 0; read < 100'000; ++read) Must(table.ReadRow(NumberedKey(8)));
  ASSERT_OK(database.WaitForCompaction());
  ASSERT_EQ(Must(table.ListTablets())[0].runs, 1);
  ASSERT_THAT(machine.Names(".rows"), testing::IsSupersetOf(value_files_));
  const ModelTables expected = Must(ReadTables(database));
  ASSERT_OK(database.Close());
  machine.disk().Replace(SimulatedMachine::PathOf(SimulatedMachine::kManifest), std::nullopt);
  ASSERT_OK(internal::Salvage(SimulatedMachine::kDirectory, "/remains", machine.environment()));
  EXPECT_EQ(FirstDifference(expected, Must(ReadTables(Must(machine.OpenAt("/remains"))))), "");
}

TEST_F(LargeValuesTest, OverwritingThemKeepsTheDiskBounded) {
  Random random(1);
  for (int flush = 0; flush < 60; ++flush) {
    for (int i = 0; i < kRows / 8; ++i) {
      Must(table.Apply(NumberedKey(static_cast<int>(random.Below(kRows))),
                       Mutation().Set("f", "large", random.Bytes(kValueBytes))));
    }
    Must(database.Flush());
    Must(database.WaitForCompaction());
    ASSERT_LT(DiskBytes(), 3 * kRows * kValueBytes);
  }
}

TEST_F(LargeValuesTest, SmallUpdatesBesideThemDoNotRewriteThem) {
  ASSERT_OK(table.Compact());
  const uint64_t before = Rewritten();
  for (int row = 0; row < kRows; ++row)
    Must(table.Apply(NumberedKey(row), Mutation().DeleteFamily("g").Set("g", "q", "v")));
  ASSERT_OK(database.Flush());
  ASSERT_OK(database.WaitForCompaction());
  EXPECT_EQ(Rewritten(), before);
}

TEST_F(LargeValuesTest, DroppingTheOldestRowsDoesNotRewriteTheRest) {
  const Table events = Must(database.CreateTable("events", {.families = {{"f"}}}));
  for (int row = 0; row < kRows; ++row) {
    Must(events.Apply(NumberedKey(row), Mutation().Set("f", "large", ValueOf(row))));
    if ((row + 1) % (kRows / 4) != 0) continue;
    // This makes the runs overlap, so that they are compacted and not just joined.
    Must(events.Apply("total", Mutation().Set("f", "q", "v")));
    Must(database.Flush());
  }
  ASSERT_OK(database.WaitForCompaction());
  const uint64_t before = Rewritten();
  ASSERT_OK(events.DropRows(RowRange::RightOpen("", NumberedKey(kRows / 2))));
  ASSERT_OK(database.Flush());
  ASSERT_OK(database.WaitForCompaction());
  EXPECT_LT(Rewritten() - before, kRows * kValueBytes / 20);
  EXPECT_LT(DiskBytes(), kRows * kValueBytes * 6 / 10);
}

TEST_F(LargeValuesTest, CompactLetsGoOfTheOldFiles) {
  ASSERT_OK(table.Compact());
  EXPECT_EQ(machine.Names(".rows").size(), 1);
}

TEST_F(LargeValuesTest, ARowSharesItsValueWithTheCacheAndOutlivesTheDatabase) {
  const Row first = Must(table.ReadRow(NumberedKey(1)));
  const Row second = Must(table.ReadRow(NumberedKey(1), {.filter = Filter::QualifierRegex("l.*")}));
  EXPECT_EQ(first.cells()[0].value().data(), second.cells()[0].value().data());
  Row copy;
  copy = Must(table.ReadRow(NumberedKey(2)));
  const Row copy_of_copy = copy;
  copy = Row();
  Reopen();
  EXPECT_EQ(first.Find("f", "large"), ValueOf(1));
  EXPECT_EQ(copy_of_copy.Find("f", "large"), ValueOf(2));
}

TEST_F(LargeValuesTest, ABackupHasThemAndDamageToOneCostsOnlyItsRow) {
  const ModelTables sound = Must(ReadTables(database));
  ASSERT_OK(database.Close());
  ASSERT_OK(internal::Backup(SimulatedMachine::kDirectory, "/backup", {}, machine.environment()));
  EXPECT_EQ(FirstDifference(sound, Must(ReadTables(Must(machine.OpenAt("/backup"))))), "");

  std::string bytes = machine.Files().at(value_files_[1]);
  bytes.at(bytes.find(ValueOf(5)) + 100) ^= 1;
  machine.disk().Replace(SimulatedMachine::PathOf(value_files_[1]), bytes);
  ASSERT_EQ(Problems().size(), 1);
  EXPECT_STATUS(Problems()[0], kDataLoss, value_files_[1]);
  EXPECT_STATUS(Must(Must(machine.OpenReadOnly()).OpenTable("t")).ReadRow(NumberedKey(5)),
                kDataLoss, value_files_[1]);
  EXPECT_STATUS(
      internal::Backup(SimulatedMachine::kDirectory, "/second", {}, machine.environment()),
      kDataLoss);

  ModelTables expected = sound;
  expected["t"].rows.erase(NumberedKey(5));
  ASSERT_EQ(
      Must(internal::Salvage(SimulatedMachine::kDirectory, "/salvaged", machine.environment()))
          .damage.size(),
      1);
  EXPECT_EQ(FirstDifference(expected, Must(ReadTables(Must(machine.OpenAt("/salvaged"))))), "");

  machine.disk().Replace(SimulatedMachine::PathOf(SimulatedMachine::kManifest), std::nullopt);
  ASSERT_OK(internal::Salvage(SimulatedMachine::kDirectory, "/remains", machine.environment()));
  EXPECT_EQ(FirstDifference(expected, Must(ReadTables(Must(machine.OpenAt("/remains"))))), "");
}

TEST_F(LargeValuesTest, ReadManyIsNotStoppedByDamageUnderADelete) {
  const std::string value = Random(1).Bytes(100);
  ASSERT_OK(table.Apply("spoilt", Mutation().Set("g", "q", value)));
  ASSERT_OK(database.Close());
  const std::string name = machine.Names(".rows").back();
  std::string bytes = machine.Files().at(name);
  bytes.at(bytes.find(value)) ^= 1;
  machine.disk().Replace(SimulatedMachine::PathOf(name), bytes);

  const Table reopened = Must(Must(machine.Open()).OpenTable("t"));
  const std::vector<std::string> keys = {"spoilt", NumberedKey(1)};
  EXPECT_STATUS(reopened.ReadMany(keys), kDataLoss, name);
  ASSERT_OK(reopened.Apply("spoilt", Mutation().DeleteRow()));
  const std::vector<Row> rows = Must(reopened.ReadMany(keys));
  EXPECT_TRUE(rows[0].empty());
  EXPECT_EQ(rows[1].Find("f", "large"), ValueOf(1));
}

TEST_F(LargeValuesTest, AMissingFileOfThemIsNoticedAtOpen) {
  ASSERT_OK(database.Close());
  machine.disk().Replace(SimulatedMachine::PathOf(value_files_[0]), std::nullopt);
  EXPECT_STATUS(machine.Open(), kDataLoss, value_files_[0]);
}

}  // namespace
}  // namespace widetable::test
