// A system clock that is wrong for a while does no lasting harm, and a right one is believed.

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "support/database_fixture.h"
#include "support/model_index.h"
#include "support/replica.h"
#include "widetable/index.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::seconds;

constexpr days kYear(365);
constexpr int kOldRows = 50;

class ClockTest : public testing::Test {
 protected:
  ClockTest() {
    machine_.UseSystemClock();
    machine_.clock().Set(std::chrono::sys_days(std::chrono::year(2026) / 1 / 1));
    Open();
    for (int row = 0; row < kOldRows; ++row) Must(Set(NumberedKey(row), "old"));
    Must(database_->Flush());
  }

  void Open() {
    database_ = Must(
        machine_.Open({.on_event = [this](const Event& event) { events_.push_back(event.kind); }}));
    table_ = Must(database_->EnsureTable("t", {.families = {{"f", GcRule::MaxAge(days(30))}},
                                               .change_stream = ChangeStream{days(7)}}));
  }
  void Close() { Must(database_->Close()); }
  void Reopen() {
    Close();
    Open();
  }
  // Does all that could remove a cell from the disk.
  void Compact() {
    Must(table_->Compact());
    machine_.executor().RunUntilIdle();
  }
  ResetClockReport ResetClock() {
    Close();
    const ResetClockReport report =
        Must(internal::ResetClock(SimulatedMachine::kDirectory, {}, machine_.environment()));
    Open();
    return report;
  }

  absl::Status Set(std::string_view key, std::string_view value) const {
    return table_->Apply(key, Mutation().Set("f", "q", value));
  }
  absl::Status SetAtTrueTime(std::string_view key, std::string_view value) const {
    return table_->Apply(key, Mutation().Set("f", "q", value, machine_.clock()()));
  }
  std::string Newest(std::string_view key) const {
    return std::string(Must(table_->ReadRow(key)).Find("f", "q").value_or("none"));
  }
  int OldRows() const {
    int rows = 0;
    for (int row = 0; row < kOldRows; ++row) rows += Newest(NumberedKey(row)) == "old" ? 1 : 0;
    return rows;
  }
  std::string DifferenceOfReplica() const {
    return ReplayStreams(*database_, Must(ReadTables(*database_)),
                         Must(table_->GetSchema()).families)
        .difference;
  }
  Statistics statistics() const { return Must(database_->GetStatistics()); }

  SimulatedMachine machine_;
  std::vector<Event::Kind> events_;
  std::optional<Database> database_;
  std::optional<Table> table_;
};

TEST_F(ClockTest, ALeapInARunningProcessHidesAndRemovesNothing) {
  machine_.clock().Advance(kYear);
  for (int step = 0; step < 6; ++step) {
    EXPECT_EQ(OldRows(), kOldRows);
    Compact();
    machine_.Pass(minutes(10));
  }
  EXPECT_THAT(events_, testing::Contains(Event::Kind::kClockLeapt));
  EXPECT_EQ(statistics().clock_leaps, 1);
  EXPECT_EQ(statistics().clock_ahead, kYear);

  machine_.clock().Advance(-kYear);
  ASSERT_OK(SetAtTrueTime("later", "v"));
  Reopen();
  Compact();
  EXPECT_EQ(OldRows(), kOldRows);
  EXPECT_EQ(Newest("later"), "v");
  EXPECT_EQ(statistics().clock_ahead, seconds(0));
  EXPECT_EQ(statistics().clock_behind, seconds(0));
}

TEST_F(ClockTest, ALeapAtOneStartRemovesNothing) {
  Close();
  machine_.clock().Advance(kYear);
  Open();
  Compact();
  machine_.Pass(hours(1));
  Compact();
  EXPECT_THAT(events_, testing::Contains(Event::Kind::kClockLeapt));
  Close();
  ASSERT_OK(internal::Backup(SimulatedMachine::kDirectory, "/backup", {}, machine_.environment()));
  ASSERT_OK(internal::Salvage(SimulatedMachine::kDirectory, "/salvaged", machine_.environment()));

  machine_.clock().Advance(-kYear);
  Open();
  EXPECT_EQ(OldRows(), kOldRows);
  ASSERT_OK(SetAtTrueTime(NumberedKey(0), "new"));
  EXPECT_EQ(Newest(NumberedKey(0)), "new");
  for (const char* copy : {"/backup", "/salvaged"}) {
    table_ = Must(Must(machine_.OpenAt(copy)).OpenTable("t"));
    EXPECT_EQ(OldRows(), kOldRows) << copy;
  }
}

// The parameter says whether the clock is wrong from a start, or leaps while the process runs.
class WrongWriteTest : public ClockTest, public testing::WithParamInterface<bool> {
 protected:
  WrongWriteTest() {
    machine_.clock().Advance(kYear);
    if (GetParam()) Reopen();
    Must(Set("key", "first"));
    machine_.Pass(minutes(1));
    Must(Set("key", "second"));
    Compact();
    machine_.clock().Advance(-kYear);
    machine_.Pass(minutes(1));
    if (GetParam()) Reopen();
  }
};

TEST_P(WrongWriteTest, TheNewestWriteIsReadOrElseRefused) {
  EXPECT_EQ(OldRows(), kOldRows);
  ASSERT_OK(Set("key", "third"));
  EXPECT_EQ(Newest("key"), "third");
  ASSERT_OK(SetAtTrueTime("other", "v"));
  EXPECT_EQ(Newest("other"), "v");
  EXPECT_STATUS(SetAtTrueTime("key", "hidden"), kFailedPrecondition, "widetable resetclock");

  machine_.executor().RunUntilIdle();
  EXPECT_THAT(events_, testing::Contains(Event::Kind::kClockBehind));
  EXPECT_GT(statistics().clock_behind, kYear - hours(1));
}

TEST_P(WrongWriteTest, TimeGoesOnSoEveryVersionIsKept) {
  for (int hour = 0; hour < 700; ++hour) {
    machine_.Pass(hours(1));
    ASSERT_OK(Set("hourly", "v"));
  }
  Compact();
  EXPECT_EQ(Must(table_->ReadRow("hourly")).cells().size(), 700);
}

TEST_P(WrongWriteTest, ResetClockMovesTheWrongCellsBackInTheirOrder) {
  const Index index = Must(Index::Create(
      *database_,
      {.table = "t", .name = "by-value", .family = "f", .qualifier = "q", .asynchronous = true}));
  Must(Index::Create(*database_, {"t", "at-once", "f", "q"}));
  ASSERT_OK(Set("key", "third"));
  ASSERT_OK(index.CatchUp());
  machine_.Pass(minutes(1));
  const ResetClockReport report = ResetClock();
  EXPECT_GT(report.set_back, kYear - hours(1));
  EXPECT_GE(report.cells_moved, 3);
  EXPECT_EQ(statistics().clock_behind, seconds(0));

  machine_.Pass(seconds(1));
  ASSERT_OK(SetAtTrueTime("key", "fourth"));
  std::vector<std::string> values;
  for (const Row row = Must(table_->ReadRow("key")); const Cell& cell : row.cells()) {
    EXPECT_LE(cell.timestamp(), machine_.clock()());
    values.emplace_back(cell.value());
  }
  EXPECT_THAT(values, testing::ElementsAre("fourth", "third", "second", "first"));
  EXPECT_EQ(OldRows(), kOldRows);
  EXPECT_EQ(DifferenceOfReplica(), "");
  const Index reopened = Must(Index::Open(*database_, "t", "by-value"));
  ASSERT_OK(reopened.CatchUp());
  EXPECT_EQ(KeysText(reopened.Query("fourth")), "key");
  EXPECT_EQ(CheckIndexes(*database_, Must(ReadTables(*database_))).difference, "");
  EXPECT_EQ(ResetClock().set_back, seconds(0));
}

TEST_P(WrongWriteTest, APowerCutLeavesResetClockDoneOrNotBegun) {
  const std::string before = RowsText(table_->ReadRows(RowRange::All()));
  Close();
  std::vector<SimulatedMachine> crashed;
  machine_.disk().Intercept([&](const FileOperation& operation) {
    if (operation.Writes()) crashed.push_back(machine_.AfterPowerCut(crashed.size()));
    return Fault::kNone;
  });
  ASSERT_OK(internal::ResetClock(SimulatedMachine::kDirectory, {}, machine_.environment()));
  machine_.disk().Intercept(nullptr);
  Open();
  const std::string after = RowsText(table_->ReadRows(RowRange::All()));
  ASSERT_NE(after, before);
  ASSERT_GT(crashed.size(), 5);
  for (SimulatedMachine& machine : crashed) {
    EXPECT_THAT(RowsText(Must(Must(machine.Open()).OpenTable("t")).ReadRows(RowRange::All())),
                testing::AnyOf(before, after));
  }
}

TEST_P(WrongWriteTest, AnEntryOfABulkApplyIsCheckedAgainstTheEntriesBeforeIt) {
  const std::vector<RowMutation> entries = {
      {"new", Mutation().Set("f", "q", "first")},
      {"new", Mutation().Set("f", "q", "hidden", machine_.clock()())}};
  const std::vector<absl::Status> results = table_->BulkApply(entries);
  EXPECT_OK(results[0]);
  EXPECT_STATUS(results[1], kFailedPrecondition, "resetclock");
}

TEST_P(WrongWriteTest, ResetClockLeavesACellThatIsMeantToLieAhead) {
  const Timestamp ahead = machine_.clock()() + days(10);
  ASSERT_OK(table_->Apply("plan", Mutation().Set("f", "q", "v", ahead)));
  for (int spell = 0; spell < 20; ++spell) {
    machine_.Pass(hours(1));
    ASSERT_OK(Set("idle", "v"));
  }
  ResetClock();
  EXPECT_EQ(Must(table_->ReadRow("plan")).cells().front().timestamp(), ahead);
}

TEST_P(WrongWriteTest, AClockOfTheUsersOwnDoesNotMakeTheWrongTimeTrusted) {
  Close();
  const Options options = {.clock = machine_.clock()};
  EXPECT_STATUS(
      internal::OpenDatabase(SimulatedMachine::kDirectory, options, machine_.environment()),
      kFailedPrecondition, "resetclock");
  ResetClock();
  Close();
  table_ = Must(
      Must(internal::OpenDatabase(SimulatedMachine::kDirectory, options, machine_.environment()))
          .OpenTable("t"));
  EXPECT_EQ(OldRows(), kOldRows);
}

INSTANTIATE_TEST_SUITE_P(Each, WrongWriteTest, testing::Bool(),
                         [](const auto& test) { return test.param ? "AtAStart" : "WhileRunning"; });

TEST_F(ClockTest, AClockThatIsBehindLetsCommitTimesRise) {
  machine_.clock().Advance(-kYear);
  for (const char* value : {"a", "b", "c"}) {
    machine_.Pass(seconds(1));
    ASSERT_OK(Set(NumberedKey(0), value));
    EXPECT_EQ(Newest(NumberedKey(0)), value);
    Reopen();
  }
  EXPECT_EQ(Must(table_->ReadRow(NumberedKey(0))).cells().size(), 4);
  EXPECT_STATUS(SetAtTrueTime("other", "v"), kFailedPrecondition, "expired at once");

  machine_.clock().Advance(kYear);
  machine_.Pass(seconds(1));
  ASSERT_OK(SetAtTrueTime(NumberedKey(0), "d"));
  EXPECT_EQ(Newest(NumberedKey(0)), "d");
  EXPECT_EQ(OldRows(), kOldRows - 1);
}

TEST_F(ClockTest, ResetClockDoesNotFollowAClockThatMayBeBehind) {
  Close();
  machine_.clock().Advance(-kYear);
  EXPECT_STATUS(internal::ResetClock(SimulatedMachine::kDirectory, {}, machine_.environment()),
                kFailedPrecondition, "--force");
  EXPECT_EQ(Must(internal::ResetClock(SimulatedMachine::kDirectory, {.force = true},
                                      machine_.environment()))
                .cells_moved,
            kOldRows);
}

TEST_F(ClockTest, DuringALeapAWriteWithATrueTimestampIsNotHidden) {
  const Timestamp true_time = machine_.clock()() + seconds(1);
  machine_.clock().Advance(kYear);
  ASSERT_OK(Set("key", "first"));
  machine_.Pass(seconds(1));
  EXPECT_STATUS(table_->Apply("key", Mutation().Set("f", "q", "hidden", true_time)),
                kFailedPrecondition, "resetclock");
  EXPECT_OK(
      table_->Apply("key", Mutation().Set("f", "q", "late", machine_.clock()() - minutes(1))));
}

TEST_F(ClockTest, ADeleteAfterALeapTakesNoOtherVersionWithIt) {
  ASSERT_OK(table_->Alter(SchemaChange().AddFamily(
      {"g", GcRule::Intersection({GcRule::MaxVersions(2), GcRule::MaxAge(days(30))})})));
  const Timestamp start = machine_.clock()();
  for (int version = 0; version < 5; ++version) {
    ASSERT_OK(table_->Apply("key", Mutation().Set("g", "q", "v", start - seconds(version))));
  }
  Close();
  machine_.clock().Advance(kYear);
  Open();
  EXPECT_STATUS(table_->Apply("key", Mutation().DeleteColumn("g", "q", {.start = start})),
                kFailedPrecondition, "leapt");
  machine_.clock().Advance(-kYear);
  Reopen();
  EXPECT_EQ(Must(table_->ReadRow("key")).cells().size(), 5);
}

TEST_F(ClockTest, AWriteWithATrueTimestampAtAWrongStartIsReadAfterwards) {
  const Timestamp true_time = machine_.clock()() + seconds(1);
  Close();
  machine_.clock().Advance(kYear);
  Open();
  ASSERT_OK(table_->Apply("key", Mutation().Set("f", "q", "v", true_time)));
  Compact();
  machine_.clock().Advance(-kYear);
  machine_.Pass(minutes(1));
  EXPECT_EQ(Newest("key"), "v");
  Reopen();
  Compact();
  EXPECT_EQ(Newest("key"), "v");
}

// The parameter says whether the token comes from a read-only open beside the writer.
class TokenClockTest : public ClockTest, public testing::WithParamInterface<bool> {
 protected:
  ChangeToken FreshToken() {
    const Table table =
        GetParam() ? Must(Must(machine_.Open({.read_only = true})).OpenTable("t")) : *table_;
    return Must(ChangeToken::Parse(Must(table.CurrentChangeToken()).ToString()));
  }
  absl::StatusOr<std::string> NextKey(const ChangeToken& token) const {
    ChangeReader reader = table_->ReadChanges({.start = token, .follow = false});
    const absl::StatusOr<ChangeRecord>& record = *reader.begin();
    if (!record.ok()) return record.status();
    return record->key;
  }
};

TEST_P(TokenClockTest, ATokenFromAClockThatWasAheadSkipsNoRecord) {
  machine_.clock().Advance(days(2));
  if (!GetParam()) Reopen();
  const ChangeToken token = FreshToken();
  machine_.clock().Advance(-days(2));
  ASSERT_OK(Set("key", "v"));
  machine_.Pass(days(6));
  ASSERT_OK(Set("later", "v"));
  EXPECT_EQ(Must(NextKey(token)), "key");
  machine_.Pass(days(2));
  EXPECT_STATUS(NextKey(token), kOutOfRange);
}

TEST_P(TokenClockTest, ATokenFromTheEndOfALongPauseLastsForTheRetention) {
  for (int spell = 0; spell < 40; ++spell) {
    machine_.Pass(days(20));
    ASSERT_OK(Set("earlier", "v"));
  }
  Close();
  machine_.Pass(days(10));
  Open();
  const ChangeToken token = FreshToken();
  machine_.Pass(hours(2));
  if (GetParam()) Reopen();
  ASSERT_OK(Set("key", "v"));
  for (int hour = 0; hour < 6 * 24; ++hour) {
    machine_.Pass(hours(1));
    ASSERT_OK(Set("later", "v"));
  }
  EXPECT_EQ(Must(NextKey(token)), "key");
}

INSTANTIATE_TEST_SUITE_P(Each, TokenClockTest, testing::Bool(),
                         [](const auto& test) { return test.param ? "OfAReader" : "OfTheWriter"; });

TEST_F(ClockTest, ATokenFromBeforeAResetSkipsNoRecord) {
  machine_.clock().Advance(days(2));
  ASSERT_OK(Set("first", "v"));
  const ChangeOptions resume{.start = Must(table_->CurrentChangeToken()), .follow = false};
  ASSERT_OK(Set("second", "v"));
  machine_.clock().Advance(-days(2));
  machine_.Pass(minutes(1));
  ResetClock();
  ChangeReader soon = table_->ReadChanges(resume);
  EXPECT_EQ(Must(*soon.begin()).key, "second");
  machine_.Pass(days(8));
  ChangeReader late = table_->ReadChanges(resume);
  EXPECT_STATUS(*late.begin(), kOutOfRange);
}

TEST_F(ClockTest, ALeapThatHoldsIsBelieved) {
  machine_.clock().Advance(kYear);
  ASSERT_OK(Set("key", "v"));
  machine_.Pass(minutes(70));
  Compact();
  EXPECT_EQ(KeysText(table_->ReadRows(RowRange::All())), "key");
  EXPECT_EQ(statistics().clock_ahead, seconds(0));
}

TEST_F(ClockTest, AResetRestoresTheIndexEntriesOfCellsThatAreLiveAgain) {
  Must(table_->Alter(SchemaChange().AddFamily({"kept"})));
  Must(Index::Create(*database_, {"t", "by-q", "f", "q"}));
  Must(database_->Flush());
  Must(table_->Apply("key", Mutation().Set("f", "q", "v").Set("kept", "", std::string(100, 'k'))));
  Must(database_->Flush());
  machine_.clock().Advance(kYear);
  ASSERT_OK(Set("wrong", "w"));
  machine_.Pass(minutes(70));
  ASSERT_OK(Set("wrong", "w"));
  Must(Must(Index::Open(*database_, "t", "by-q")).Compact());
  machine_.clock().Advance(-kYear);
  ResetClock();
  ASSERT_EQ(Newest("key"), "v");
  EXPECT_EQ(KeysText(Must(Index::Open(*database_, "t", "by-q")).Query("v")), "key");
}

TEST_F(ClockTest, AResetMovesACellThatIsOlderThanItsType) {
  machine_.Pass(minutes(1));
  machine_.clock().Advance(kYear);
  ASSERT_OK(Set("key", "no number"));
  Must(table_->Alter(SchemaChange().SetType({"f", "q", ValueType::kInt64})));
  machine_.clock().Advance(-kYear);
  EXPECT_EQ(ResetClock().cells_moved, 1);
  EXPECT_EQ(Newest("key"), "no number");
}

TEST_F(ClockTest, AWrongStartDoesNotFreeAUniqueValue) {
  ASSERT_OK(table_->Apply("first", Mutation().Set("f", "u", "v")));
  Must(Index::Create(
      *database_, {.table = "t", .name = "by-u", .family = "f", .qualifier = "u", .unique = true}));
  Close();
  machine_.clock().Advance(kYear);
  Open();
  EXPECT_STATUS(table_->Apply("second", Mutation().Set("f", "u", "v")), kAlreadyExists);
  machine_.Pass(minutes(70));
  EXPECT_OK(table_->Apply("second", Mutation().Set("f", "u", "v")));
}

TEST_F(ClockTest, AResetDoesNotBringBackASecondHolder) {
  Must(table_->Alter(SchemaChange().AddFamily({"kept"})));
  Must(Index::Create(
      *database_, {.table = "t", .name = "by-u", .family = "f", .qualifier = "u", .unique = true}));
  Must(
      table_->Apply("first", Mutation().Set("f", "u", "v").Set("kept", "", std::string(100, 'k'))));
  Must(database_->Flush());
  machine_.clock().Advance(kYear);
  ASSERT_OK(Set("wrong", "w"));
  machine_.Pass(minutes(70));
  ASSERT_OK(table_->Apply("second", Mutation().Set("f", "u", "v")));
  machine_.clock().Advance(-kYear);
  Close();
  EXPECT_STATUS(internal::ResetClock(SimulatedMachine::kDirectory, {}, machine_.environment()),
                kAlreadyExists, "second");
  Open();
  ASSERT_OK(table_->Apply("first", Mutation().DeleteColumn("f", "u")));
  ResetClock();
  EXPECT_EQ(KeysText(Must(Index::Open(*database_, "t", "by-u")).Query("v")), "second");
}

TEST_F(ClockTest, ADatabaseThatWasClosedForAYearExpiresItsData) {
  Close();
  machine_.Pass(kYear);
  Open();
  EXPECT_EQ(OldRows(), 0);
  machine_.Pass(minutes(70));
  machine_.executor().RunUntilIdle();
  EXPECT_THAT(machine_.Names(".rows"), testing::IsEmpty());
}

TEST_F(ClockTest, ADatabaseThatIsOpenedForASecondEachDayGivesBackTheSpace) {
  for (int day = 1; day <= 32; ++day) {
    Close();
    machine_.Pass(days(1) - seconds(1));
    Open();
    machine_.Pass(seconds(1));
    if (day != 30) {
      ASSERT_EQ(OldRows(), day < 30 ? kOldRows : 0) << day;
    }
  }
  Close();
  EXPECT_THAT(machine_.Names(".rows"), testing::IsEmpty());
}

TEST_F(ClockTest, EntriesOfOneBulkApplyKeepTheirVersionsInOrder) {
  std::vector<RowMutation> entries;
  std::vector<std::string> newest_first;
  for (int entry = 0; entry < 3000; ++entry) {
    entries.push_back({entry % 3 == 0 ? NumberedKey(entry) : "key",
                       Mutation().Set("f", "q", NumberedKey(entry))});
    if (entry % 3 != 0) newest_first.insert(newest_first.begin(), NumberedKey(entry));
  }
  EXPECT_THAT(table_->BulkApply(entries), testing::Each(absl::OkStatus()));
  ASSERT_OK(Set("key", "last"));
  newest_first.insert(newest_first.begin(), "last");
  machine_ = machine_.AfterProcessDeath();
  Reopen();
  std::vector<std::string> values;
  for (const Row row = Must(table_->ReadRow("key")); const Cell& cell : row.cells())
    values.emplace_back(cell.value());
  EXPECT_EQ(values, newest_first);
  EXPECT_EQ(DifferenceOfReplica(), "");
}

TEST(UsersClockTest, IsTrustedWhenItLeaps) {
  const TestTable test({.families = {{"f", GcRule::MaxAge(days(30))}}});
  ASSERT_OK(test.table.Apply("key", Mutation().Set("f", "q", "v")));
  test.machine.clock().Advance(kYear);
  ASSERT_OK(test.table.Compact());
  EXPECT_EQ(test.Contents(), "");
  EXPECT_THAT(test.machine.Names(".rows"), testing::IsEmpty());
}

}  // namespace

}  // namespace widetable::test
