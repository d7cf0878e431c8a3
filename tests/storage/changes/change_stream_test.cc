// Change streams. The model test and the crash test also replay them after random histories.

#include <chrono>
#include <cstddef>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/operation.h"
#include "support/random.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

using std::chrono::hours;
using std::chrono::microseconds;
using testing::ElementsAre;
using Kind = ChangeRecord::Kind;

TableSchema StreamedSchema() {
  TableSchema schema = TestTable::UsualSchema();
  schema.change_stream = ChangeStream();
  return schema;
}

// All that there is, and last the heartbeat.
absl::StatusOr<std::vector<ChangeRecord>> Records(const Table& table, ChangeOptions options) {
  options.follow = false;
  std::vector<ChangeRecord> records;
  for (const absl::StatusOr<ChangeRecord>& record : table.ReadChanges(options)) {
    if (!record.ok()) return record.status();
    records.push_back(*record);
  }
  return records;
}

// The keys of the mutations, the dropped ranges and "schema", or the error.
std::string Summary(const Table& table, const ChangeOptions& options) {
  const absl::StatusOr<std::vector<ChangeRecord>> records = Records(table, options);
  if (!records.ok()) return records.status().ToString();
  std::vector<std::string> words;
  for (const ChangeRecord& record : *records) {
    if (record.kind == Kind::kMutation) words.push_back(record.key);
    if (record.kind == Kind::kDropRows) words.push_back(Describe(record.rows));
    if (record.kind == Kind::kSchemaChange) words.emplace_back("schema");
  }
  return absl::StrJoin(words, " ");
}

std::string CellsSetBy(const ChangeRecord& record) {
  std::vector<std::string> cells;
  for (const RowOperation& operation : record.mutation.operations()) {
    cells.push_back(CellText(operation.family, operation.qualifier,
                             operation.timestamp.value_or(At(-1)), operation.value));
  }
  return absl::StrJoin(cells, " ");
}

class ChangeStreamTest : public DatabaseFixture {
 protected:
  ChangeStreamTest() : DatabaseFixture(StreamedSchema()) {}

  void Write(const std::string& key) const {
    Must(table.Apply(key, Mutation().Set("f", "q", "v")));
  }
  ChangeToken Token() const { return Must(table.CurrentChangeToken()); }
  std::string From(const ChangeToken& token) const { return Summary(table, {.start = token}); }
  std::string All() const { return Summary(table, {.start = ChangeStart::kOldest}); }
  void Retain(std::optional<ChangeStream> stream) const {
    Must(table.Alter(SchemaChange().SetChangeStream(stream)));
  }
};

TEST_F(ChangeStreamTest, RecordsSayWhatEachCallDid) {
  machine.clock().Set(At(2'000'000'000'001));
  ASSERT_OK(table.Apply("a", Mutation().Set("g", "x", "1").Set("f", "y", "2", At(5))));
  ASSERT_OK(
      table.CheckAndMutate("b", Filter(), {.if_false = Mutation().Set("f", "no", "", At(6))}));
  ASSERT_OK(table.CheckAndMutate("none", Filter(), {.if_true = Mutation().DeleteRow()}));
  EXPECT_STATUS(table.Apply("refused", Mutation().Set("nope", "q", "v")), kNotFound);
  ASSERT_OK(table.ReadModifyWrite("a", RowUpdate().Append("g", "x", "!")));
  ASSERT_OK(table.Apply("c", Mutation().DeleteColumn("f", "q", {At(1), At(9)})));
  ASSERT_OK(table.DropRows(RowRange::Prefix("p")));
  const SchemaChange change = SchemaChange().DropFamily("g").SetGcRule("f", GcRule::MaxVersions(2));
  ASSERT_OK(table.Alter(change));
  ASSERT_OK(database.EnsureTable("t", {.families = {{"new"}}}));

  ASSERT_EQ(All(), "a b a c [p, q) schema schema");
  const std::vector<ChangeRecord> records = Must(Records(table, {.start = ChangeStart::kOldest}));
  EXPECT_EQ(records[0].time, At(2'000'000'000'001));
  EXPECT_EQ(CellsSetBy(records[0]), "g:x@2000000000001=1 f:y@5=2");
  EXPECT_EQ(CellsSetBy(records[1]), "f:no@6=");
  EXPECT_EQ(CellsSetBy(records[2]), "g:x@2000000000001=1!");
  const RowOperation deletion = records[3].mutation.operations().at(0);
  EXPECT_EQ(deletion.kind, RowOperation::Kind::kDeleteColumn);
  EXPECT_EQ(Describe(deletion.range), "[1, 9)");
  EXPECT_TRUE(std::ranges::equal(records[5].schema_change.steps(), change.steps()));
  EXPECT_EQ(records[6].schema_change.steps()[0].family.name, "new");
  EXPECT_EQ(records.back().kind, Kind::kHeartbeat);
  EXPECT_TRUE(std::ranges::is_sorted(records, {}, &ChangeRecord::token));
}

TEST_F(ChangeStreamTest, TimestampsAreResolvedToTheTablesGranularity) {
  TableSchema schema = StreamedSchema();
  schema.granularity = Granularity::kMilliseconds;
  table = Must(database.CreateTable("coarse", schema));
  machine.clock().Set(At(2'000'000'000'999));
  Write("a");
  const ChangeRecord record = Must(Records(table, {.start = ChangeStart::kOldest})).front();
  EXPECT_EQ(record.time, At(2'000'000'000'999));
  EXPECT_EQ(CellsSetBy(record), "f:q@2000000000000=v");
}

TEST_F(ChangeStreamTest, AReaderStartsFromNowATimeOrAToken) {
  Write("a");
  machine.clock().Advance(microseconds(1));
  const Timestamp second = machine.clock()();
  const Mutation set = Mutation().Set("f", "q", "v");
  const std::vector<RowMutation> entries = {{"b", set}, {"", set}, {"c", set}, {"d", set}};
  ASSERT_STATUS(table.BulkApply(entries)[1], kInvalidArgument);

  EXPECT_EQ(Summary(table, {}), "");
  EXPECT_EQ(Summary(table, {.start = second}), "b c d");
  EXPECT_EQ(Summary(table, {.start = second + hours(1)}), "");
  std::vector<std::string> rests;
  for (const ChangeRecord& record : Must(Records(table, {.start = ChangeStart::kOldest}))) {
    rests.push_back(From(Must(ChangeToken::Parse(record.token.ToString()))));
  }
  EXPECT_THAT(rests, ElementsAre("b c d", "c d", "d", "", ""));
}

TEST_F(ChangeStreamTest, AKeyRangeLeavesOutOtherRows) {
  for (const char* key : {"a", "m1", "z"}) Write(key);
  ASSERT_OK(table.DropRows(RowRange::Before("b")));
  ASSERT_OK(table.DropRows(RowRange::StartingAt("m5")));
  ASSERT_OK(table.Alter(SchemaChange().DropFamily("g")));
  EXPECT_EQ(Summary(table, {.start = ChangeStart::kOldest, .rows = RowRange::Prefix("m")}),
            "m1 [m5, n) schema");
}

TEST_F(ChangeStreamTest, TokensSurviveRestartsSplitsAndMerges) {
  TableSchema schema = StreamedSchema();
  schema.tablet_bytes = 4000;
  ASSERT_OK(database.DropTable("t"));
  table = Must(database.CreateTable("t", schema));
  Random random(1);
  for (int row = 0; row < 500; ++row) {
    ASSERT_OK(table.Apply(NumberedKey(row), Mutation().Set("f", "q", random.Bytes(50))));
  }
  const ChangeToken token = Token();
  ASSERT_OK(database.WaitForCompaction());
  ASSERT_OK(table.DropRows(RowRange::All()));
  ASSERT_OK(database.Flush());
  machine.clock().Advance(hours(1));
  ASSERT_OK(database.WaitForCompaction());
  ASSERT_GT(Must(database.GetStatistics()).merges, 0);
  Reopen();
  Write("a");
  ReopenAfterDeath();
  EXPECT_EQ(From(token), "[, ...) a");
}

TEST_F(ChangeStreamTest, ASnapshotsTokenMatchesIt) {
  Write("before");
  const Table frozen = Must(Must(database.TakeSnapshot()).OpenTable("t"));
  Write("after");
  EXPECT_EQ(From(Must(frozen.CurrentChangeToken())), "after");
  EXPECT_EQ(Summary(frozen, {.start = ChangeStart::kOldest}), "before");
  EXPECT_EQ(Must(Records(frozen, {.start = Token()})).back().token, Token());
  ChangeReader following = frozen.ReadChanges();
  EXPECT_EQ(std::ranges::distance(following), 1);
}

TEST_F(ChangeStreamTest, APlacePastTheRetentionIsAnError) {
  const ChangeToken token = Token();
  Write("a");
  machine.clock().Advance(hours(24));
  Write("b");
  EXPECT_EQ(From(token), "a b");
  machine.clock().Advance(microseconds(1));
  EXPECT_STATUS(Records(table, {.start = token}), kOutOfRange, "longer retention");
  EXPECT_STATUS(Records(table, {.start = token.time()}), kOutOfRange);
  EXPECT_EQ(All(), "b");

  Retain(ChangeStream{hours(100)});
  ReopenAfterDeath();
  EXPECT_STATUS(Records(table, {.start = token}), kOutOfRange);
  machine.clock().Advance(hours(50));
  ASSERT_OK(database.WaitForCompaction());
  EXPECT_EQ(All(), "b");
}

TEST_F(ChangeStreamTest, AReaderThatFallsBehindTheRetentionIsTold) {
  ChangeReader reader = table.ReadChanges();
  auto record = reader.begin();
  ASSERT_EQ(Must(*record).kind, Kind::kHeartbeat);
  Write("lost");
  machine.clock().Advance(hours(25));
  EXPECT_STATUS(*++record, kOutOfRange);
  EXPECT_TRUE(++record == reader.end());
}

TEST_F(ChangeStreamTest, ExpiredRecordsGiveBackTheirSpace) {
  Write("a");
  ASSERT_OK(database.Flush());
  const auto figures = [&] { return Must(database.GetStatistics()).tables.at(0); };
  EXPECT_GT(figures().change_stream_bytes, 0);
  machine.clock().Advance(hours(25));
  ASSERT_OK(database.WaitForCompaction());
  EXPECT_EQ(figures().change_stream_bytes, 0);
  EXPECT_EQ(machine.Names(".rows").size(), figures().files);
}

TEST_F(ChangeStreamTest, TurningItOffAndOnLeavesNoSilentGap) {
  const ChangeToken token = Token();
  Write("a");
  ASSERT_OK(database.Flush());
  Retain(std::nullopt);
  EXPECT_STATUS(table.CurrentChangeToken(), kFailedPrecondition, "no change stream");
  EXPECT_EQ(Must(database.GetStatistics()).tables.at(0).change_stream_bytes, 0);
  Write("b");
  machine.clock().Advance(microseconds(1));
  ASSERT_OK(database.EnsureTable("t", StreamedSchema()));
  Write("c");
  ReopenAfterDeath();
  EXPECT_EQ(All(), "c");
  EXPECT_STATUS(Records(table, {.start = token}), kOutOfRange, "turned off");
  EXPECT_STATUS(Records(table, {.start = token.time()}), kOutOfRange);
}

TEST_F(ChangeStreamTest, ItsTableIsHiddenAndGoesWithItsSource) {
  EXPECT_THAT(Must(database.ListTables()), ElementsAre("t"));
  EXPECT_STATUS(database.OpenTable("t/changes"), kNotFound);
  EXPECT_STATUS(database.DropTable("t/changes"), kNotFound);
  EXPECT_STATUS(database.CreateTable("u/changes", {}), kInvalidArgument);
  const ChangeToken token = Token();
  ASSERT_OK(database.DropTable("t"));
  EXPECT_TRUE(Must(database.GetStatistics()).tables.empty());
  EXPECT_STATUS(Records(table, {}), kNotFound, "dropped");
  table = Must(database.CreateTable("t", StreamedSchema()));
  EXPECT_STATUS(Records(table, {.start = token}), kInvalidArgument, "not from");
}

TEST_F(ChangeStreamTest, BadArgumentsAreRefused) {
  EXPECT_STATUS(table.Alter(SchemaChange().SetChangeStream(ChangeStream{microseconds(999)})),
                kInvalidArgument, "retention");
  EXPECT_STATUS(database.EnsureTable("t", {.change_stream = ChangeStream{hours(1)}}),
                kFailedPrecondition, "retention");
  EXPECT_STATUS(Records(table, {.heartbeat_interval = {}}), kInvalidArgument, "heartbeat");
  EXPECT_STATUS(Records(table, {.rows = RowRange::Closed("b", "a")}), kInvalidArgument);
  EXPECT_STATUS(Records(table, {.start = ChangeToken()}), kInvalidArgument, "not from");
  const TestTable stranger(StreamedSchema());
  EXPECT_STATUS(Records(stranger.table, {.start = Token()}), kInvalidArgument, "not from");

  const std::string text = Token().ToString();
  EXPECT_STATUS(ChangeToken::Parse(text + "A"), kInvalidArgument, "not a change token");
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string changed = text;
    changed[i] = changed[i] == 'A' ? 'B' : 'A';
    EXPECT_STATUS(ChangeToken::Parse(changed), kInvalidArgument);
    EXPECT_STATUS(ChangeToken::Parse(text.substr(0, i)), kInvalidArgument);
  }
}

TEST_F(ChangeStreamTest, AClockThatStepsBackAcrossACrashHidesNoRecord) {
  Write("a");
  machine.clock().Advance(hours(2));
  const ChangeToken token = Token();
  machine.clock().Advance(-hours(1));
  ReopenAfterDeath();
  Write("b");
  EXPECT_EQ(From(token), "b");
  machine.clock().Advance(hours(3));
  Write("c");
  EXPECT_EQ(From(token), "b c");
}

TEST_F(ChangeStreamTest, AReadOnlyReaderEndsAndPromisesNothingOfLaterTimes) {
  Write("a");
  const Table beside = Must(Must(machine.OpenReadOnly()).OpenTable("t"));
  const Timestamp opened = machine.clock()();
  machine.clock().Advance(hours(1));
  Write("b");
  ChangeRecord last;
  for (const auto& record : beside.ReadChanges({.start = ChangeStart::kOldest}))
    last = Must(record);
  EXPECT_EQ(last.time, opened);
  EXPECT_EQ(From(last.token), "b");
}

TEST_F(ChangeStreamTest, AFailedWriteMakesNoRecord) {
  Write("a");
  machine.disk().Intercept([](const FileOperation& operation) {
    return operation.Writes() ? Fault::kIoError : Fault::kNone;
  });
  EXPECT_STATUS(table.Apply("failed", Mutation().DeleteRow()), kUnavailable);
  EXPECT_EQ(All(), "a");
  machine.disk().Intercept(nullptr);
  Write("b");
  EXPECT_EQ(All(), "a b");
}

TEST_F(ChangeStreamTest, ALargeMutationComesBackWhole) {
  const std::string value = Random(1).Bytes(std::size_t{5} << 20);
  ASSERT_OK(table.Apply("big", Mutation().Set("f", "a", value).Set("f", "b", value)));
  Reopen();
  const ChangeRecord record = Must(Records(table, {.start = ChangeStart::kOldest})).front();
  ASSERT_EQ(record.mutation.operations().size(), 2);
  EXPECT_TRUE(record.mutation.operations()[1].value == value);
}

// Whole, a bound of a gigabyte would overflow the cells of a commit's row, and one of four the log.
TEST_F(ChangeStreamTest, ADroppedRangeIsCutToWhatTellsKeysApart) {
  const auto run_of = [](char byte, std::size_t size) { return std::string(size, byte); };
  for (const char byte : {'a', 'b', 'c'}) Write(run_of(byte, kMaxRowKeyBytes));
  const ChangeToken token = Token();
  ASSERT_OK(table.DropRows(RowRange::RightOpen(run_of('a', 1 << 20), run_of('b', 1 << 20))));
  ASSERT_OK(table.DropRows(RowRange::Prefix(run_of('c', 1 << 20))));
  ReopenAfterDeath();
  EXPECT_TRUE(KeysText(table.ReadRows(RowRange::All())) ==
              run_of('a', kMaxRowKeyBytes) + " " + run_of('c', kMaxRowKeyBytes));
  const std::vector<ChangeRecord> records = Must(Records(table, {.start = token}));
  ASSERT_EQ(records.size(), 2);  // The second range holds no key that a row could have.
  EXPECT_TRUE(records[0].rows.start() == run_of('a', kMaxRowKeyBytes + 1));
  EXPECT_TRUE(records[0].rows.end() == run_of('b', kMaxRowKeyBytes + 1));
}

TEST_F(ChangeStreamTest, RecordsCountTowardsTheSizeOfABulkCommit) {
  // In the table, these come to almost nothing.
  const Mutation undone = Mutation().Set("f", "q", std::string(1 << 20, 'x')).DeleteRow();
  const std::vector<RowMutation> entries(3, {"a", undone});
  // Time moves with each write to the log, so only separate commits have different times.
  machine.disk().Intercept([&](const FileOperation& operation) {
    if (operation.Writes() && operation.path.ends_with(".wal"))
      machine.clock().Advance(microseconds(1));
    return Fault::kNone;
  });
  const ChangeToken token = Token();
  for (const absl::Status& status : table.BulkApply(entries)) ASSERT_OK(status);
  machine.disk().Intercept(nullptr);
  const std::vector<ChangeRecord> records = Must(Records(table, {.start = token}));
  ASSERT_EQ(records.size(), 4);
  EXPECT_LT(records[0].time, records[1].time);
  EXPECT_LT(records[1].time, records[2].time);
}

TEST_F(ChangeStreamTest, ASalvageKeepsASoundStreamAndStopsADamagedOne) {
  const ChangeToken token = Token();
  Write("a");
  ASSERT_OK(database.Close());
  const auto salvaged = [&](const std::string& directory, const std::vector<std::string>& stopped) {
    const SalvageReport report =
        Must(internal::Salvage(SimulatedMachine::kDirectory, directory, machine.environment()));
    EXPECT_EQ(report.rows_copied, 1);
    EXPECT_TRUE(report.damage.empty());
    EXPECT_EQ(report.stopped_streams, stopped);
    EXPECT_EQ(Must(internal::Verify(directory, machine.environment())).tables, 1);
    return Must(Must(machine.OpenAt(directory)).OpenTable("t"));
  };
  EXPECT_EQ(Summary(salvaged("/sound", {}), {.start = token}), "a");

  ASSERT_OK(machine.disk().Remove(SimulatedMachine::PathOf(machine.Names(".rows").back())));
  table = salvaged("/damaged", {"t"});
  EXPECT_STATUS(Records(table, {.start = token}), kFailedPrecondition, "no change stream");
  machine.clock().Advance(microseconds(1));
  Retain(ChangeStream());
  EXPECT_STATUS(Records(table, {.start = token}), kOutOfRange);
  EXPECT_STATUS(Records(table, {.start = token.time()}), kOutOfRange);
  Write("b");
  EXPECT_EQ(All(), "b");
}

// With real threads and the real clock. A reader that polled would need its heartbeats to wake it.
class FollowingTest : public testing::Test {
 protected:
  static constexpr hours kNever{100};

  TempDirectory directory;
  Database database = Must(internal::OpenDatabase(directory.path(), {}, TinyEnvironment()));
  Table table = Must(database.CreateTable("t", StreamedSchema()));
};

TEST_F(FollowingTest, GetsEveryCommitOnceAndInOrder) {
  constexpr int kWriters = 3;
  constexpr int kIncrements = 300;
  ChangeReader reader = table.ReadChanges({.heartbeat_interval = kNever});
  std::vector<std::jthread> writers(kWriters);
  for (std::jthread& writer : writers) {
    writer = std::jthread([&] {
      for (int i = 0; i < kIncrements; ++i) {
        EXPECT_OK(table.Increment("n", "f", "q", 1, {.sync = i % 50 == 0}));
      }
    });
  }
  int count = 0;
  ChangeToken last;
  for (const absl::StatusOr<ChangeRecord>& record : reader) {
    ASSERT_OK(record);
    ASSERT_GE(record->token, last);
    last = record->token;
    if (record->kind == Kind::kHeartbeat) continue;
    ASSERT_EQ(Must(DecodeInt64(record->mutation.operations()[0].value)), ++count);
    if (count == kWriters * kIncrements) break;
  }
  EXPECT_EQ(count, kWriters * kIncrements);
}

TEST_F(FollowingTest, HeartbeatsMoveTheWatermarkOfAnIdleTable) {
  std::vector<Timestamp> times;
  for (const auto& record :
       table.ReadChanges({.heartbeat_interval = std::chrono::milliseconds(2)})) {
    ASSERT_EQ(Must(record).kind, Kind::kHeartbeat);
    times.push_back(record->time);
    if (times.size() == 3) break;
  }
  EXPECT_GT(times.at(2), times.at(0));
}

TEST_F(FollowingTest, AWaitEndsOnAStopRequestADropOrAClose) {
  std::stop_source stop;
  const auto ending = [&](const std::stop_token& token, const std::function<void()>& end) {
    ChangeReader reader = table.ReadChanges({.heartbeat_interval = kNever, .stop = token});
    auto record = reader.begin();
    const std::jthread ender([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      end();
    });
    return (++record)->status();
  };
  EXPECT_STATUS(ending(stop.get_token(), [&] { stop.request_stop(); }), kCancelled);
  EXPECT_STATUS(ending({}, [&] { EXPECT_OK(database.DropTable("t")); }), kNotFound);
  table = Must(database.CreateTable("t", StreamedSchema()));
  EXPECT_STATUS(ending({}, [&] { EXPECT_OK(database.Close()); }), kFailedPrecondition, "closed");
}

}  // namespace
}  // namespace widetable::test
