// What the background work does unasked: for reads that are slowed, and around damage.

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "support/database_fixture.h"
#include "support/random.h"
#include "support/simulated_machine.h"
#include "support/status_matchers.h"
#include "support/temp_directory.h"
#include "widetable/byte_range.h"
#include "widetable/database.h"
#include "widetable/filter.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/row_reader.h"
#include "widetable/statistics.h"
#include "widetable/table.h"

namespace widetable::test {
namespace {

class UpkeepTest : public DatabaseFixture {
 protected:
  static constexpr int kQueued = 5000;

  UpkeepTest()
      : DatabaseFixture({.families = {{"f"}}}, SimulatedMachine(internal::Environment())) {}

  Statistics Figures() const { return Must(database.GetStatistics()); }

  ReadStats ReadHead(const Filter& filter = {}) const {
    RowReader reader = table.ReadRows(RowRange::All(), {.filter = filter, .limit = 1});
    for (const absl::StatusOr<Row>& row : reader) Must(row.status());
    return reader.stats();
  }

  void KeepReading(const Filter& filter = {}) {
    for (int read = 0; read < 500; ++read) {
      ReadHead(filter);
      machine.executor().RunUntilIdle();
    }
  }

  void WriteRun(int rows) {
    for (int row = 0; row < rows; ++row) {
      Must(table.Apply(NumberedKey(row), Mutation().Set("f", "q", random_.Bytes(100))));
    }
    Must(database.Flush());
  }

 private:
  Random random_{1};
};

TEST_F(UpkeepTest, ReadsThatPassDeletedRowsGetRidOfThem) {
  WriteRun(10 * kQueued);
  for (int row = 0; row < kQueued; ++row) {
    ASSERT_OK(table.Apply(NumberedKey(row), Mutation().DeleteRow()));
  }
  machine.executor().RunUntilIdle();
  ASSERT_EQ(ReadHead().rows_seen, kQueued + 1);
  KeepReading();
  EXPECT_EQ(ReadHead().rows_seen, 1);
}

TEST_F(UpkeepTest, ReadsThatPassDroppedRowsInMemoryGetThemFlushed) {
  for (int row = 0; row < kQueued; ++row) {
    ASSERT_OK(table.Apply(NumberedKey(row), Mutation().Set("f", "q", "v")));
  }
  ASSERT_OK(table.DropRows(RowRange::All()));
  machine.executor().RunUntilIdle();
  ASSERT_GT(Figures().memtable_bytes, 0);
  KeepReading();
  EXPECT_EQ(Figures().memtable_bytes, 0);
}

TEST_F(UpkeepTest, ReadsThatPassDeletedColumnsGetRidOfThem) {
  for (int column = 0; column < kQueued; ++column) {
    ASSERT_OK(table.Apply(
        "queue",
        Mutation().Set("f", NumberedKey(column + 1), "v").DeleteColumn("f", NumberedKey(column))));
  }
  machine.executor().RunUntilIdle();
  ASSERT_GT(Figures().memtable_bytes, 0);
  KeepReading(Filter::CellsPerRowLimit(1));
  EXPECT_EQ(Figures().memtable_bytes, 0);
  EXPECT_LT(Figures().tables.at(0).disk_bytes, 1000);
}

// A table of one run, whose file is about to go bad.
class BadFileTest : public UpkeepTest {
 protected:
  static constexpr int kRows = 300;
  static constexpr int kFlushes = 40;
  static constexpr int kFewRuns = 12;

  BadFileTest() {
    WriteRun(kRows);
    name_ = machine.Names(".rows").at(0);
    Reopen();
  }
  ~BadFileTest() override { machine.disk().Intercept(nullptr); }

  void FlipAByte() {
    std::string contents = machine.Files().at(name_);
    contents.at(contents.size() / 2) ^= 1;
    machine.disk().Replace(SimulatedMachine::PathOf(name_), contents);
  }

  void FailItsReads() {
    machine.disk().Intercept([this](const FileOperation& operation) {
      const bool bad =
          operation.kind == FileOperation::Kind::kRead && operation.path.ends_with(name_);
      return bad ? Fault::kIoError : Fault::kNone;
    });
  }

  // A failure ends a round of background work.
  void Work(int rounds) {
    while (rounds-- > 0) machine.executor().RunUntilIdle();
  }

  void WriteRuns(int count) {
    while (count-- > 0) {
      WriteRun(kRows);
      Work(1);
    }
  }

  std::uint64_t Runs() const { return Figures().tables.at(0).max_runs; }

  std::string name_;
};

TEST_F(BadFileTest, RunsDoNotPileUpBehindDamage) {
  FlipAByte();
  WriteRuns(kFlushes);
  EXPECT_EQ(Figures().background_errors, 1);
  EXPECT_LE(Runs(), kFewRuns);
  EXPECT_STATUS(table.Compact(), kDataLoss, name_);
}

TEST_F(BadFileTest, RunsDoNotPileUpBehindDamageThatIsMetAgainAndAgain) {
  FlipAByte();
  for (int flush = 0; flush < kFlushes; ++flush) {
    ASSERT_OK(table.DropRows(RowRange::Prefix("other")));
    WriteRuns(1);
  }
  EXPECT_LE(Runs(), kFewRuns);

  for (int flush = 0; flush < kFlushes; ++flush) {
    EXPECT_STATUS(table.Compact(), kDataLoss, name_);
    WriteRuns(1);
  }
  EXPECT_LE(Runs(), kFewRuns);
}

TEST_F(BadFileTest, RunsDoNotPileUpBehindAnUnreadableFileWhichIsTriedAgain) {
  FailItsReads();
  WriteRuns(kFlushes);
  EXPECT_LE(Runs(), kFewRuns);
  EXPECT_LT(Figures().background_errors, kFlushes / 4);

  machine.disk().Intercept(nullptr);
  machine.clock().Advance(std::chrono::days(1));
  Work(100);
  EXPECT_EQ(Runs(), 1);
}

TEST_F(BadFileTest, DamageThatIsDroppedDuringACompactionIsForgotten) {
  FlipAByte();
  for (int run = 0; run < 3; ++run) WriteRun(kRows);
  bool dropped = false;
  machine.disk().Intercept([&](const FileOperation& operation) {
    if (operation.kind == FileOperation::Kind::kCreate && !std::exchange(dropped, true)) {
      Must(table.DropRows(RowRange::Before(NumberedKey(kRows - 1))));
      Must(database.Flush());
    }
    return Fault::kNone;
  });
  Work(2);
  machine.disk().Intercept(nullptr);
  ASSERT_EQ(Figures().background_errors, 1);
  EXPECT_EQ(Runs(), 1);
}

TEST_F(BadFileTest, DroppingSomeOfItsRowsStopsNoFlush) {
  FailItsReads();
  ASSERT_OK(table.DropRows(RowRange::Open(NumberedKey(0) + "+", NumberedKey(kRows - 2) + "+")));
  ASSERT_OK(database.Flush());

  machine.disk().Intercept(nullptr);
  Reopen();
  EXPECT_EQ(KeysText(table.ReadRows(RowRange::All())), "row00000 row00299");
  EXPECT_THAT(Must(internal::Verify(SimulatedMachine::kDirectory, machine.environment())).problems,
              testing::IsEmpty());
}

TEST(BudgetTest, MayBeUnlimited) {
  const TempDirectory directory;
  const Database database = Must(Database::Open(directory.path(), {.memory_budget = SIZE_MAX}));
  const Table table = Must(database.CreateTable("t", {.families = {{"f"}}}));
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "q", "v")));
  ASSERT_OK(database.Flush());
  EXPECT_EQ(Must(table.ReadRow("r")).Find("f", "q"), "v");
}

}  // namespace
}  // namespace widetable::test
