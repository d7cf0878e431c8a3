// How a table lies on disk: its tablets, its samples, and the space that it gives back.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/database_fixture.h"
#include "support/random.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;

constexpr int kRows = 1000;
constexpr std::uint64_t kValueBytes = 200;
constexpr std::uint64_t kDataBytes = kRows * kValueBytes;

TestTable NewTable(const TableSchema& schema) {
  return TestTable(schema, SimulatedMachine({.memtable_bytes = 64 << 10}));
}

// Writes kDataBytes that do not compress, in scattered order, and lets the engine settle.
void Fill(const TestTable& t) {
  Random random(1);
  for (int i = 0; i < kRows; ++i) {
    Must(t.table.Apply(NumberedKey(i * 7 % kRows),
                       Mutation().Set("f", "q", random.Bytes(kValueBytes))));
  }
  Must(t.database.Flush());
  Must(t.database.WaitForCompaction());
}

// By the files that are there, and not by what the engine says.
std::uint64_t BytesOnDisk(const TestTable& t) {
  std::uint64_t bytes = 0;
  for (const auto& [name, contents] : t.machine.Files()) {
    if (name.ends_with(".rows")) bytes += contents.size();
  }
  return bytes;
}

int CountRows(const Table& table, const RowRange& range) {
  int rows = 0;
  for (const absl::StatusOr<Row>& row : table.ReadRows(range)) rows += Must(row).empty() ? 0 : 1;
  return rows;
}

bool IsOnDisk(const TestTable& t, std::string_view bytes) {
  return std::ranges::any_of(t.machine.Files(), [bytes](const auto& file) {
    return file.second.find(bytes) != std::string::npos;
  });
}

TEST(SpaceTest, ADeletedValueLeavesAFileThatTabletsShareWithinADay) {
  for (const std::size_t size : {20, 100'000}) {
    const TestTable t({.families = {{.name = "f", .storage = {.compression = Compression::kNone}}},
                       .split_keys = {"m"}},
                      SimulatedMachine({.memtable_bytes = 16 << 20}));
    Random random(1);
    const std::string secret = random.Bytes(size);
    Must(t.table.Apply("a", Mutation().Set("f", "q", secret)));
    for (int row = 0; row < 30; ++row)
      Must(t.table.Apply(NumberedKey(row), Mutation().Set("f", "q", random.Bytes(size))));
    Must(t.database.Flush());
    Must(t.table.Apply("a", Mutation().DeleteRow()));
    Must(t.database.Flush());
    ASSERT_TRUE(IsOnDisk(t, secret));
    t.machine.Pass(25h);
    Must(t.database.WaitForCompaction());
    EXPECT_FALSE(IsOnDisk(t, secret)) << size;
  }
}

TEST(SpaceTest, CompactFreesAPackedFileThatTheTableHasLeft) {
  const TestTable t({.families = {{"f"}}}, SimulatedMachine({.memtable_bytes = 16 << 20}));
  Random random(1);
  const std::string secret = random.Bytes(1000);
  Must(t.table.Apply("r", Mutation().Set("f", "q", secret)));
  for (int other = 0; other < 8; ++other) {
    Must(Must(t.database.CreateTable(NumberedKey(other), {.families = {{"f"}}}))
             .Apply("r", Mutation().Set("f", "q", random.Bytes(1000))));
  }
  Must(t.database.Flush());
  Must(t.table.Apply("r", Mutation().DeleteRow()));
  Must(t.database.Flush());
  Must(t.database.WaitForCompaction());
  ASSERT_TRUE(IsOnDisk(t, secret));
  Must(t.table.Compact());
  EXPECT_FALSE(IsOnDisk(t, secret));
}

TEST(SpaceTest, ASmallSavingIsLeftToTheCompactionOnlyIfTheFlushOverlapsOlderRows) {
  constexpr std::uint64_t kTextBytes = 1000;
  constexpr std::uint64_t kRawBytes = kRows * kTextBytes;
  internal::Environment environment{.memtable_bytes = 8 << 20};
  environment.file_shape.part_bytes = 128 << 10;
  const TestTable t({.families = {{"f"}}}, SimulatedMachine(environment));
  Random random(1);
  // Flushes every second row from `first` on, and returns what that adds to the disk.
  const auto flush = [&](int first) {
    const std::uint64_t before = BytesOnDisk(t);
    for (int i = 0; i < kRows; ++i) {
      // Six random bits in each byte, as in base64, so that compression saves a quarter.
      std::string text = random.Bytes(kTextBytes);
      for (char& letter : text) letter = static_cast<char>('0' + (letter & 63));
      Must(t.table.Apply(NumberedKey(first + 2 * i), Mutation().Set("f", "q", text)));
    }
    Must(t.database.Flush());
    return BytesOnDisk(t) - before;
  };
  EXPECT_LT(flush(0), kRawBytes * 9 / 10);
  EXPECT_LT(flush(2 * kRows), kRawBytes * 9 / 10);
  EXPECT_GT(flush(1), kRawBytes);
  Must(t.table.Compact());
  EXPECT_LT(BytesOnDisk(t), 3 * kRawBytes * 8 / 10);
}

TEST(TabletsTest, ANewTableIsOneEmptyTablet) {
  const TestTable t;
  const std::vector<TabletInfo> tablets = Must(t.table.ListTablets());
  ASSERT_EQ(tablets.size(), 1);
  EXPECT_EQ(tablets[0].rows, RowRange::All());
  EXPECT_EQ(tablets[0].disk_bytes, 0);
  const std::vector<KeySample> samples = Must(t.table.SampleRowKeys());
  ASSERT_EQ(samples.size(), 1);
  EXPECT_EQ(samples[0].key, std::nullopt);
  EXPECT_EQ(samples[0].offset_bytes, 0);
}

TEST(TabletsTest, AFlushGivesThemFilesOfTheirOwnUnlessThoseWouldBeSmall) {
  for (const auto& [value_bytes, files] : {std::pair{100, 1}, std::pair{15'000, 3}}) {
    const TestTable t({.families = {{"f"}}, .split_keys = {NumberedKey(100), NumberedKey(200)}},
                      SimulatedMachine({.memtable_bytes = 8 << 20}));
    Random random(1);
    for (int i = 0; i < 300; ++i) {
      Must(t.table.Apply(NumberedKey(i), Mutation().Set("f", "q", random.Bytes(value_bytes))));
    }
    Must(t.database.Flush());
    EXPECT_EQ(t.machine.Names(".rows").size(), files);
    EXPECT_EQ(Must(t.database.GetStatistics()).tables.at(0).runs, 3);
  }
}

TEST(TabletsTest, AFlushEndsNoFileWithinOne) {
  const TestTable t({.families = {{"f"}}, .split_keys = {"b"}},
                    SimulatedMachine({.memtable_bytes = 8 << 20}));
  Must(t.table.Apply("c", Mutation().Set("f", "q", Random(1).Bytes(2 << 20))));
  Must(t.table.Apply("d", Mutation().Set("f", "q", "v")));
  Must(t.database.Flush());
  EXPECT_EQ(t.machine.Names(".rows").size(), 1);
}

// Keys are counted without the prefix that they share, until one comes that lacks it.
TEST(BlocksTest, OneThatSwellsAtItsLastKeyIsReadBack) {
  const TestTable t(
      {.families = {{"f"}}},
      SimulatedMachine({.file_shape = {.block_bytes = 16 << 10, .training_bytes = SIZE_MAX},
                        .memtable_bytes = 8 << 20}));
  const std::string prefix(4000, 'a');
  for (int i = 0; i < 400; ++i)
    Must(t.table.Apply(prefix + NumberedKey(i), Mutation().Set("f", "q", "")));
  Must(t.table.Apply("b", Mutation().Set("f", "q", "")));
  Must(t.database.Flush());
  EXPECT_EQ(CountRows(t.table, RowRange::All()), 401);
}

TEST(TabletsTest, SplitUntilNoneIsTooLarge) {
  constexpr std::uint64_t kTabletBytes = kDataBytes / 8;
  TestTable t = NewTable({.families = {{"f"}}, .tablet_bytes = kTabletBytes});
  Fill(t);
  const std::uint64_t splits = Must(t.database.GetStatistics()).splits;
  t.Reopen();
  const std::vector<TabletInfo> tablets = Must(t.table.ListTablets());
  EXPECT_EQ(tablets.size(), splits + 1);
  EXPECT_GT(tablets.size(), 8);
  EXPECT_LT(tablets.size(), 32);
  int rows = 0;
  for (const TabletInfo& tablet : tablets) {
    EXPECT_LE(tablet.disk_bytes, kTabletBytes);
    rows += CountRows(t.table, tablet.rows);
  }
  EXPECT_EQ(rows, kRows);
}

TEST(TabletsTest, ARowIsNeverSplit) {
  const TestTable t = NewTable({.families = {{"f"}}, .tablet_bytes = 1000});
  Random random(1);
  for (int i = 0; i < kRows; ++i) {
    ASSERT_OK(t.table.Apply("r", Mutation().Set("f", NumberedKey(i), random.Bytes(kValueBytes))));
  }
  ASSERT_OK(t.database.Flush());
  ASSERT_OK(t.database.WaitForCompaction());
  EXPECT_EQ(Must(t.table.ListTablets()).size(), 1);
  EXPECT_EQ(Must(t.table.ReadRow("r")).cells().size(), kRows);
}

TEST(TabletsTest, SamplesDivideATableIntoSimilarParts) {
  for (const std::uint64_t tablet_bytes : {kDataBytes / 3, kDataBytes * 10}) {
    const TestTable t = NewTable({.families = {{"f"}}, .tablet_bytes = tablet_bytes});
    Fill(t);
    const std::vector<KeySample> samples =
        Must(t.table.SampleRowKeys({.spacing_bytes = kDataBytes / 10}));
    ASSERT_NEAR(static_cast<double>(samples.size()), 12, 4);
    int rows_before = 0;
    for (const KeySample& sample : samples) {
      const int rows =
          CountRows(t.table, sample.key ? RowRange::Before(*sample.key) : RowRange::All());
      EXPECT_LE(rows - rows_before, kRows / 5);
      EXPECT_NEAR(static_cast<double>(sample.offset_bytes) / kValueBytes, rows, 20 + rows * 0.25);
      rows_before = rows;
    }
    EXPECT_EQ(samples.back().key, std::nullopt);
  }
}

TEST(SpaceTest, AFamilyChoosesItsCompression) {
  const auto bytes_with = [](Compression compression) {
    const TestTable t = NewTable({.families = {{.name = "f", .storage = {"", compression}}}});
    for (int i = 0; i < kRows; ++i) {
      Must(t.table.Apply(NumberedKey(i), Mutation().Set("f", "q", std::string(kValueBytes, 'v'))));
    }
    Must(t.table.Compact());
    EXPECT_EQ(Must(t.database.GetStatistics()).tables.at(0).disk_bytes, BytesOnDisk(t));
    return BytesOnDisk(t);
  };
  EXPECT_GT(bytes_with(Compression::kNone), kDataBytes);
  EXPECT_LT(bytes_with(Compression::kZstd), kDataBytes / 5);
}

TEST(SpaceTest, ASnapshotKeepsItsFilesOnlyWhileItLives) {
  const TestTable t = NewTable({.families = {{"f"}}});
  Fill(t);
  std::optional<Table> frozen = Must(Must(t.database.TakeSnapshot()).OpenTable("t"));
  ASSERT_OK(t.database.DropTable("t"));
  ASSERT_OK(t.database.WaitForCompaction());
  EXPECT_GE(Must(t.database.GetStatistics()).pinned_disk_bytes, kDataBytes);
  EXPECT_EQ(CountRows(*frozen, RowRange::All()), kRows);

  frozen.reset();
  t.machine.executor().RunUntilIdle();
  EXPECT_EQ(Must(t.database.GetStatistics()).pinned_disk_bytes, 0);
  EXPECT_EQ(BytesOnDisk(t), 0);
}

class CompactTest : public testing::Test {
 protected:
  void SetUp() override {
    Fill(t);
    ASSERT_GT(BytesOnDisk(t), kDataBytes);
    t.machine.clock().Advance(1s);
  }

  void WriteToEachRow(const Mutation& mutation) const {
    for (int i = 0; i < kRows; ++i) Must(t.table.Apply(NumberedKey(i), mutation));
  }

  std::uint64_t BytesAfterCompact() const {
    Must(t.table.Compact());
    return BytesOnDisk(t);
  }

  TestTable t =
      NewTable({.families = {{"f", GcRule::Union({GcRule::MaxVersions(1), GcRule::MaxAge(1h)})}}});
};

TEST_F(CompactTest, GivesBackOldVersions) {
  WriteToEachRow(Mutation().Set("f", "q", ""));
  EXPECT_LT(BytesAfterCompact(), kDataBytes / 10);
}

TEST_F(CompactTest, GivesBackExpiredCells) {
  t.machine.clock().Advance(1h);
  EXPECT_EQ(BytesAfterCompact(), 0);
}

TEST_F(CompactTest, GivesBackDeletedRowsAndTheirTombstones) {
  WriteToEachRow(Mutation().DeleteRow());
  EXPECT_EQ(BytesAfterCompact(), 0);
}

TEST_F(CompactTest, GivesBackDroppedRows) {
  ASSERT_OK(t.table.DropRows(RowRange::After(NumberedKey(kRows / 20))));
  EXPECT_LT(BytesAfterCompact(), kDataBytes / 10);
}

TEST_F(CompactTest, GivesBackADroppedFamily) {
  ASSERT_OK(t.table.Alter(SchemaChange().DropFamily("f")));
  EXPECT_EQ(BytesAfterCompact(), 0);
}

TEST_F(CompactTest, GivesBackWhatAFormerRuleCollected) {
  ASSERT_OK(t.table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxAge(1ms))));
  ASSERT_OK(t.table.Alter(SchemaChange().SetGcRule("f", GcRule::Never())));
  EXPECT_EQ(BytesAfterCompact(), 0);
}

}  // namespace
}  // namespace widetable::test
