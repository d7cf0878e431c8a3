#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <thread>
#include <vector>

#include "storage/maintenance/maintenance.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/random.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "support/temp_directory.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

class IngestTest : public DatabaseFixture {
 protected:
  // Enough rows to be spilled and merged several times, in no order.
  static void AddMany(Ingest& ingest, int rows = 3000) {
    for (int i = 0; i < rows; ++i) {
      Must(ingest.Add(NumberedKey(i * 7919 % rows),
                      Mutation().Set("f", "q", std::string(i % 100, 'v'), At(1))));
    }
  }

  static size_t CountRows(const Table& of) {
    size_t rows = 0;
    for (const absl::StatusOr<Row>& row : of.ReadRows(RowRange::All()))
      rows += Must(row).empty() ? 0 : 1;
    return rows;
  }
};

TEST_F(IngestTest, ShowsEverythingAtOnceAndSurvivesAPowerCut) {
  ASSERT_OK(table.Apply("unsynced", Mutation().Set("f", "q", "v")));
  Ingest ingest = Must(table.BeginIngest());
  AddMany(ingest);
  const Snapshot before = Must(database.TakeSnapshot());
  EXPECT_EQ(CountRows(table), 1);
  ASSERT_OK(ingest.Commit());
  EXPECT_EQ(CountRows(table), 3001);
  EXPECT_EQ(CountRows(Must(before.OpenTable("t"))), 1);
  EXPECT_EQ(CountRows(Must(Must(machine.AfterPowerCut(1).Open()).OpenTable("t"))), 3001);
  EXPECT_STATUS(ingest.Commit(), kFailedPrecondition, "committed already");
  EXPECT_STATUS(ingest.Add("key", Mutation().DeleteRow()), kFailedPrecondition);
}

TEST_F(IngestTest, ComesAfterTheWritesThatWereMadeMeanwhile) {
  Ingest ingest = Must(table.BeginIngest());
  ASSERT_OK(ingest.Add("a", Mutation().Set("f", "q", "ingested", At(5))));
  ASSERT_OK(ingest.Add("b", Mutation().DeleteRow()));
  ASSERT_OK(table.Apply("a", Mutation().Set("f", "q", "applied", At(5))));
  ASSERT_OK(table.Apply("b", Mutation().Set("f", "q", "applied", At(5))));
  ASSERT_OK(ingest.Commit());
  ASSERT_OK(table.Apply("c", Mutation().Set("f", "q", "later", At(5))));
  EXPECT_EQ(Contents(), "a{f:q@5=ingested} c{f:q@5=later}");
  ReopenAfterDeath();
  EXPECT_EQ(Contents(), "a{f:q@5=ingested} c{f:q@5=later}");
}

TEST_F(IngestTest, OneThatIsDiscardedOrCrashesLeavesNoFile) {
  {
    Ingest ingest = Must(table.BeginIngest());
    AddMany(ingest);
    ASSERT_FALSE(machine.Names(".rows").empty());
    SimulatedMachine crashed = machine.AfterProcessDeath();
    const Database reopened = Must(crashed.Open());
    EXPECT_TRUE(crashed.Names(".rows").empty());
  }
  EXPECT_TRUE(machine.Names(".rows").empty());
  EXPECT_EQ(Contents(), "");
}

TEST_F(IngestTest, FollowsANewFamilyAndAbortsOnOtherChanges) {
  Ingest ingest = Must(table.BeginIngest());
  EXPECT_STATUS(ingest.Add("a", Mutation().Set("new", "q", "v", At(1))), kNotFound);
  ASSERT_OK(table.Alter(SchemaChange().AddFamily({"new"})));
  ASSERT_OK(ingest.Add("a", Mutation().Set("new", "q", "v", At(1))));
  ASSERT_OK(ingest.Commit());
  EXPECT_EQ(Contents(), "a{new:q@1=v}");

  for (const SchemaChange& change :
       {SchemaChange().SetGcRule("f", GcRule::MaxVersions(1)), SchemaChange().DropFamily("g"),
        SchemaChange().SetChangeStream(ChangeStream{})}) {
    ingest = Must(table.BeginIngest());
    ASSERT_OK(ingest.Add("b", Mutation().Set("f", "q", "v")));
    ASSERT_OK(table.Alter(change));
    EXPECT_STATUS(ingest.Commit(), kAborted, "start it again");
  }
  EXPECT_EQ(Contents(), "a{new:q@1=v}");
}

TEST_F(IngestTest, AbortsIfItsDeletesOfRowsWouldMissANewFamily) {
  const Table bare = Must(database.CreateTable("bare", {}));
  Ingest ingest = Must(bare.BeginIngest());
  for (int i = 0; i < 3000; ++i) ASSERT_OK(ingest.Add(NumberedKey(i), Mutation().DeleteRow()));
  ASSERT_OK(bare.Alter(SchemaChange().AddFamily({"f"})));
  EXPECT_STATUS(ingest.Commit(), kAborted, "a family was added");
}

TEST_F(IngestTest, EndsWithItsTableOrItsDatabase) {
  EXPECT_STATUS(Must(Must(database.TakeSnapshot()).OpenTable("t")).BeginIngest(),
                kFailedPrecondition);
  Ingest of_dropped = Must(Must(database.CreateTable("other", UsualSchema())).BeginIngest());
  ASSERT_OK(database.DropTable("other"));
  EXPECT_STATUS(of_dropped.Commit(), kNotFound);

  Ingest ingest = Must(table.BeginIngest());
  AddMany(ingest);
  ASSERT_OK(database.Close());
  const auto files = machine.Files();
  EXPECT_STATUS(ingest.Commit(), kFailedPrecondition, "closed");
  EXPECT_TRUE(machine.Files() == files);
}

TEST_F(IngestTest, StreamsAndIndexesGetEveryRow) {
  const Index index = Must(Index::Create(
      database,
      {.table = "t", .name = "by-q", .family = "f", .qualifier = "q", .asynchronous = true}));
  const ChangeToken start = Must(table.CurrentChangeToken());
  Ingest ingest = Must(table.BeginIngest());
  AddMany(ingest, 10'000);
  ASSERT_OK(ingest.Commit());
  ASSERT_OK(table.Apply("last", Mutation().Set("f", "q", "")));

  std::vector<std::string> keys;
  for (const absl::StatusOr<ChangeRecord>& record :
       table.ReadChanges({.start = start, .follow = false})) {
    if (Must(record).kind == ChangeRecord::Kind::kMutation) keys.push_back(record->key);
  }
  ASSERT_EQ(keys.size(), 10'001);
  EXPECT_EQ(keys[1], NumberedKey(7919));
  EXPECT_EQ(keys.back(), "last");
  ASSERT_OK(index.CatchUp());
  size_t found = 0;
  for (const absl::StatusOr<Row>& row : index.Query("")) found += Must(row).empty() ? 0 : 1;
  EXPECT_EQ(found, 101);
  EXPECT_THAT(Must(internal::Verify(SimulatedMachine::kDirectory, machine.environment())).problems,
              testing::IsEmpty());
}

TEST(IngestClockTest, RepeatedCellsKeepTheirVersionsAndAClockThatWentBackAborts) {
  SimulatedMachine machine;
  machine.UseSystemClock();
  const TestTable t(TestTable::UsualSchema(), machine);
  Ingest ingest = Must(t.table.BeginIngest());
  constexpr int kVersions = 500;
  for (int i = 0; i < kVersions; ++i)
    ASSERT_OK(ingest.Add("a", Mutation().Set("f", "q", std::to_string(i))));
  ASSERT_OK(ingest.Commit());
  ASSERT_OK(t.table.Apply("a", Mutation().Set("f", "q", std::to_string(kVersions))));
  const Row row = Must(t.table.ReadRow("a"));
  ASSERT_EQ(row.cells().size(), kVersions + 1);
  for (int i = 0; i <= kVersions; ++i)
    EXPECT_EQ(row.cells()[i].value(), std::to_string(kVersions - i));

  ingest = Must(t.table.BeginIngest());
  t.machine.clock().Advance(std::chrono::years(1));
  ASSERT_OK(ingest.Add("b", Mutation().Set("f", "q", "from the future")));
  t.machine.clock().Advance(-std::chrono::years(1));
  EXPECT_STATUS(ingest.Commit(), kAborted, "clock");
}

TEST(IngestThreadsTest, ReadersSeeAllOfAnIngestOrNoneBesideOtherWriters) {
  constexpr int kIngested = 600;
  const TempDirectory directory;
  internal::Environment environment = TinyEnvironment();
  environment.file_shape.part_bytes = 2000;
  const Database database = Must(internal::OpenDatabase(directory.path(), {}, environment));
  const TableSchema schema = {.families = {{"f", GcRule::MaxVersions(1)}},
                              .change_stream = ChangeStream{}};
  const Table table = Must(database.CreateTable("t", schema));
  const Table other = Must(database.CreateTable("other", schema));
  int64_t increments = 0;
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) increments = Must(other.Increment("n", "f", "q", 1));
    });
    const std::jthread reader([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const std::vector<Row> rows =
            Must(table.ReadMany({NumberedKey(0), NumberedKey(kIngested - 1)}));
        EXPECT_EQ(rows[0].Find("f", "q"), rows[1].Find("f", "q"));
      }
    });
    for (int round = 0; round < 5; ++round) {
      Ingest ingest = Must(table.BeginIngest());
      for (int i = 0; i < kIngested; ++i)
        ASSERT_OK(ingest.Add(NumberedKey(i), Mutation().Set("f", "q", std::to_string(round))));
      ASSERT_OK(ingest.Commit());
    }
  }
  EXPECT_EQ(Must(other.Increment("n", "f", "q", 0)), increments);
  EXPECT_EQ(Must(table.ReadRow(NumberedKey(7))).Find("f", "q"), "4");
}

}  // namespace
}  // namespace widetable::test
