// The database's time: it follows the clock forward, and never back.
#include <chrono>

#include "support/database_fixture.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;

class TimeTest : public DatabaseFixture {
 protected:
  TimeTest() : DatabaseFixture({.families = {{"f"}, {"brief", GcRule::MaxAge(10s)}}}) {}

  // The time that a commit gets now.
  Timestamp CommitTime() const {
    Must(table.Apply("probe", Mutation().DeleteRow().Set("f", "", "")));
    return Must(table.ReadRow("probe")).cells().front().timestamp();
  }
};

TEST_F(TimeTest, StandsStillUntilAClockThatSteppedBackCatchesUp) {
  EXPECT_EQ(CommitTime(), FakeClock::kStart);
  machine.clock().Advance(-5s);
  EXPECT_EQ(CommitTime(), FakeClock::kStart);
  machine.clock().Advance(6s);
  EXPECT_EQ(CommitTime(), FakeClock::kStart + 1s);
}

TEST_F(TimeTest, OfTwoWritesWithoutATimestampTheLaterWins) {
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "q", "first")));
  machine.clock().Advance(-1h);
  ReopenAfterDeath();
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "q", "second")));
  EXPECT_EQ(CellsText(table.ReadRow("r")), CellText("f", "q", FakeClock::kStart, "second"));
}

TEST_F(TimeTest, AnExpiryThatAReadSawOutlastsAStepBackAndAClose) {
  ASSERT_OK(table.Apply("r", Mutation().Set("brief", "q", "v")));
  ASSERT_OK(database.Flush());
  machine.clock().Advance(11s);
  EXPECT_EQ(Contents(), "");
  machine.clock().Advance(-11s);
  EXPECT_EQ(Contents(), "");
  Reopen();
  EXPECT_EQ(Contents(), "");
  EXPECT_EQ(CommitTime(), FakeClock::kStart + 11s);
}

TEST_F(TimeTest, AClockBefore1970GivesNoNegativeTimestamp) {
  SimulatedMachine early;
  early.clock().Set(At(-5));
  const TestTable t(UsualSchema(), early);
  ASSERT_OK(t.table.Apply("r", Mutation().Set("f", "q", "v")));
  EXPECT_EQ(t.Contents(), "r{f:q@0=v}");
}

TEST_F(TimeTest, AMillisecondTableRoundsTheCommitTimeDown) {
  machine.clock().Advance(1999us);
  const Table coarse = Must(database.CreateTable(
      "coarse", {.families = {{"f"}}, .granularity = Granularity::kMilliseconds}));
  ASSERT_OK(coarse.Apply("r", Mutation().Set("f", "q", "v")));
  EXPECT_EQ(CellsText(coarse.ReadRow("r")), CellText("f", "q", FakeClock::kStart + 1ms, "v"));
  EXPECT_EQ(CommitTime(), FakeClock::kStart + 1999us);
}

TEST_F(TimeTest, TheGreatestTimestampAndAgeDoNotOverflow) {
  ASSERT_OK(table.Alter(
      SchemaChange().SetGcRule("brief", GcRule::MaxAge(std::chrono::microseconds::max()))));
  ASSERT_OK(table.Apply(
      "r", Mutation().Set("brief", "q", "last", Timestamp::max()).Set("brief", "q", "0", At(0))));
  const std::string last = CellText("brief", "q", Timestamp::max(), "last");
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_EQ(CellsText(table.ReadRow("r")), last + " brief:q@0=0");
    EXPECT_EQ(CellsText(table.ReadRow("r", {Filter::AsOf(Timestamp::max())})), last);
    EXPECT_EQ(CellsText(table.ReadRow("r", {Filter::TimestampRange({.start = At(1)})})), last);
    ASSERT_OK(table.Compact());
  }
  ASSERT_OK(table.Apply("r", Mutation().DeleteColumn("brief", "q", {.start = At(1)})));
  EXPECT_EQ(CellsText(table.ReadRow("r")), "brief:q@0=0");
}

}  // namespace
}  // namespace widetable::test
