// There is always a way out of a volume that has no free byte.

#include <chrono>
#include <cstdint>
#include <string>

#include "durability/sample_data.h"
#include "features/index/index_checks.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"

namespace widetable::test {
namespace {

using std::chrono::days;

// The parameter says whether the database is opened anew on the full volume.
class FullDiskTest : public testing::TestWithParam<bool> {
 protected:
  FullDiskTest() : machine_({.memtable_bytes = 256 << 10}), database_(Must(machine_.Open())) {
    machine_.disk().SetCapacity(4 << 20);
  }

  // Writes until the database refuses, and then lets another program take every byte that is left.
  void Fill(const Table& table) {
    absl::Status status;
    while ((status = WriteSampleRow(table, rows_)).ok()) {
      if (++rows_ % 100 == 0) machine_.executor().RunUntilIdle();
    }
    ASSERT_STATUS(status, kResourceExhausted);
    ASSERT_GT(rows_, 10'000);
    TakeAllRoom();
    if (GetParam()) {
      database_.Close().IgnoreError();
      TakeAllRoom();
      database_ = Must(machine_.Open());
      TakeAllRoom();
    }
    used_when_full_ = machine_.disk().UsedBytes();
  }

  void TakeAllRoom() const { machine_.disk().SetCapacity(machine_.disk().UsedBytes()); }

  void ExpectRoomForNewWrites() {
    EXPECT_LT(machine_.disk().UsedBytes(), used_when_full_ * 3 / 4);
    const Table other = Must(database_.CreateTable("other", {.families = {{"f"}}}));
    WriteSampleRows(other, 0, 1000);
    ASSERT_OK(database_.Close());
    EXPECT_EQ(SampleRows(Must(Must(machine_.Open()).OpenTable("other"))), FirstRows(1000));
  }

  SimulatedMachine machine_;
  Database database_;
  int rows_ = 0;
  std::uint64_t used_when_full_ = 0;
};

TEST_P(FullDiskTest, DropTableWorks) {
  Fill(EnsureSampleTable(database_));
  ASSERT_OK(database_.DropTable("t"));
  ExpectRoomForNewWrites();
}

TEST_P(FullDiskTest, DropRowsWorks) {
  Fill(EnsureSampleTable(database_));
  const Table table = EnsureSampleTable(database_);
  ASSERT_OK(table.DropRows(RowRange::StartingAt(SampleKey(100))));
  machine_.executor().RunUntilIdle();
  EXPECT_EQ(SampleRows(table), FirstRows(100));
  ExpectRoomForNewWrites();
}

TEST_P(FullDiskTest, DropRowsAlsoFreesTheEntriesOfAnIndex) {
  const Table table = EnsureSampleTable(database_);
  for (int row = 0; row < 700; ++row)
    Must(table.Apply(SampleKey(row), Mutation().Set("f", "tag", "v")));
  Must(Index::Create(database_, {"t", "by-tag", "f", "tag"}));
  Fill(table);
  ASSERT_OK(EnsureSampleTable(database_).DropRows(RowRange::StartingAt(SampleKey(100))));
  EXPECT_EQ(CountCells(StoreOf(database_, Must(Index::Open(database_, "t", "by-tag"))), "entry"),
            100);
}

TEST_P(FullDiskTest, ExpiredFilesGoByThemselves) {
  const Table table = EnsureSampleTable(database_, GcRule::MaxAge(days(30)));
  Fill(table);
  machine_.clock().Advance(days(31));
  for (int poll = 0; poll < 20; ++poll) machine_.executor().RunUntilIdle();
  ExpectRoomForNewWrites();
}

TEST_P(FullDiskTest, AShorterRuleMakesRoom) {
  Fill(EnsureSampleTable(database_));
  machine_.clock().Advance(days(2));
  const Table table = Must(database_.OpenTable("t"));
  ASSERT_OK(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxAge(days(1)))));
  ASSERT_OK(table.Compact());
  ExpectRoomForNewWrites();
}

TEST_P(FullDiskTest, EveryAcknowledgedWriteCanBeFlushed) {
  Fill(EnsureSampleTable(database_));
  EXPECT_OK(database_.Close());
  EXPECT_EQ(SampleRows(Must(machine_.AfterPowerCut(1).Open())), FirstRows(rows_));
}

// A write that arrives while a compaction has borrowed the reserve.
absl::Status WriteDuringALoan(std::uint64_t free_bytes) {
  SimulatedMachine machine({.memtable_bytes = 256 << 10});
  const Database database = Must(machine.Open());
  WriteSampleRuns(database, 2, 10);
  const Table table = EnsureSampleTable(database);
  int attempts = 0;
  absl::Status written = absl::UnknownError("there was no loan");
  machine.disk().Intercept([&](const FileOperation& operation) {
    if (operation.kind != FileOperation::Kind::kCreate || !operation.path.ends_with(".rows")) {
      return Fault::kNone;
    }
    if (++attempts == 1) return Fault::kDiskFull;
    if (attempts == 2) {
      machine.disk().SetCapacity(machine.disk().UsedBytes() + free_bytes);
      written = WriteSampleRow(table, 20);
    }
    return Fault::kNone;
  });
  EXPECT_OK(table.Compact());
  machine.disk().Intercept(nullptr);
  return written;
}

TEST(DiskReserveTest, AWriteDuringALoanTakesOnlyRoomThatIsNotLent) {
  EXPECT_OK(WriteDuringALoan(4 << 20));
  EXPECT_STATUS(WriteDuringALoan(350 << 10), kResourceExhausted, "is full");
}

INSTANTIATE_TEST_SUITE_P(Each, FullDiskTest, testing::Bool(),
                         [](const auto& test) { return test.param ? "Reopened" : "StillOpen"; });

}  // namespace

}  // namespace widetable::test
