// What the background work does unasked: for reads that are slowed, and around damage.

#include <string>

#include "absl/status/statusor.h"
#include "gtest/gtest.h"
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

TEST_F(UpkeepTest, RunsDoNotPileUpBehindDamage) {
  WriteRun(100);
  const std::string name = machine.Names(".rows").at(0);
  std::string contents = machine.Files().at(name);
  contents.at(contents.size() / 2) ^= 1;
  machine.disk().Replace(SimulatedMachine::PathOf(name), contents);
  Reopen();
  for (int flush = 0; flush < 40; ++flush) {
    WriteRun(100);
    machine.executor().RunUntilIdle();
  }
  EXPECT_EQ(Figures().background_errors, 1);
  EXPECT_LE(Figures().tables.at(0).max_runs, 12);
  EXPECT_STATUS(table.Compact(), kDataLoss, name);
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
