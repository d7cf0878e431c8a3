#include <chrono>
#include <climits>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/random.h"

namespace widetable::test {
namespace {

using std::chrono::seconds;

Mutation SetValue(std::string_view value, std::optional<Timestamp> time = At(1)) {
  return Mutation().Set("f", "q", value, time);
}

class TransactionTest : public DatabaseFixture {
 public:
  TransactionTest() {
    for (const char* key : {"b", "d", "f"}) Must(table.Apply(key, SetValue(key)));
  }

  Transaction Begin() const { return Must(database.BeginTransaction()); }

  // Whether `meanwhile` aborts a transaction that has done `reads`, and writes elsewhere.
  bool Aborts(const std::function<void(Transaction&)>& reads,
              const std::function<void()>& meanwhile) const {
    Transaction transaction = Begin();
    reads(transaction);
    meanwhile();
    Must(transaction.Apply(other, "result", SetValue("")));
    const absl::Status status = transaction.Commit();
    if (!absl::IsAborted(status)) Must(status);
    EXPECT_FALSE(IsOutcomeUnknown(status));
    return !status.ok();
  }
  // Those of the keys "a" to "g" at which a write aborts it.
  std::string Guarded(const std::function<void(Transaction&)>& reads) const {
    std::string keys;
    for (const char* key : {"a", "b", "c", "d", "e", "f", "g"}) {
      if (Aborts(reads, [&] { Must(table.Apply(key, Mutation().DeleteFamily("g"))); })) keys += key;
    }
    return keys;
  }

  const Table other = Must(database.CreateTable("other", UsualSchema()));
};

TEST_F(TransactionTest, SeesItsOwnWritesAndShowsThemAllAtOnce) {
  const std::string before = Contents();
  Transaction transaction = Begin();
  Must(transaction.Apply(table, "a", SetValue("new")));
  Must(transaction.DropRows(table, RowRange::Closed("a", "d")));
  Must(transaction.Apply(table, "c", SetValue("kept")));
  Must(transaction.Apply(other, "x", Mutation().AddToCell("sum", "", 2, At(0))));
  const std::string after = "c{f:q@1=kept} f{f:q@1=f}";
  EXPECT_EQ(RowsText(transaction.ReadRows(table, RowRange::All())), after);
  EXPECT_EQ(KeysText(transaction.ReadRows(table, RowRange::All(), {.reversed = true})), "f c");
  const std::vector<Row> rows = Must(transaction.ReadMany(table, {"b", "c"}));
  EXPECT_EQ(CellsText(rows[0]) + "|" + CellsText(rows[1]), "|f:q@1=kept");
  EXPECT_EQ(Contents(), before);

  ASSERT_OK(transaction.Commit());
  EXPECT_EQ(Contents(), after);
  EXPECT_FALSE(Must(other.ReadRow("x")).empty());
  ReopenAfterDeath();
  EXPECT_EQ(Contents(), after);
}

TEST_F(TransactionTest, AReaderDoesNotSeeWritesThatComeAfterIt) {
  Transaction transaction = Begin();
  Must(transaction.Apply(table, "a", SetValue("")));
  std::string seen;
  for (const absl::StatusOr<Row>& row : transaction.ReadRows(table, RowRange::All())) {
    seen += Must(row).key();
    for (int i = 0; i < 100; ++i) {
      const std::string key = absl::StrCat(seen.substr(seen.size() - 1), i);
      Must(transaction.Apply(table, key, SetValue("")));
      EXPECT_FALSE(Must(transaction.ReadRow(table, key)).empty());
    }
  }
  EXPECT_EQ(seen, "abdf");
}

TEST_F(TransactionTest, ItsCellsTakeOneTime) {
  const auto time_of = [](const absl::StatusOr<Row>& row) {
    return Must(row).cells().front().timestamp();
  };
  for (const bool reads_own_write : {false, true}) {
    Transaction transaction = Begin();
    Must(transaction.Apply(table, "x", SetValue("", std::nullopt)));
    const Timestamp early = machine.clock()();
    if (reads_own_write) {
      EXPECT_EQ(time_of(transaction.ReadRow(table, "x")), early);
    }
    machine.clock().Advance(seconds(1));
    Must(transaction.Apply(other, "y", SetValue("", std::nullopt)));
    ASSERT_OK(transaction.Commit());
    const Timestamp expected = reads_own_write ? early : machine.clock()();
    EXPECT_EQ(time_of(table.ReadRow("x")), expected);
    EXPECT_EQ(time_of(other.ReadRow("y")), expected);
  }
}

TEST_F(TransactionTest, ACellWithAFixedTimeIsNeverHiddenByAnEarlierCommit) {
  EXPECT_TRUE(Aborts(
      [&](Transaction& transaction) {
        Must(transaction.Increment(other, "n", "f", "", 1));
        Must(transaction.Apply(table, "x", SetValue("later", std::nullopt)));
      },
      [&] {
        machine.clock().Advance(seconds(1));
        Must(table.Apply("x", SetValue("earlier", std::nullopt)));
      }));
}

TEST_F(TransactionTest, GuardsWhatItAskedForAsFarAsItRead) {
  const auto scan = [&](const RowSet& rows, const ScanOptions& options, int most = 9) {
    return Guarded([&](Transaction& transaction) {
      int count = 0;
      for (const absl::StatusOr<Row>& row : transaction.ReadRows(table, rows, options)) {
        Must(row.status());
        if (++count == most) break;
      }
    });
  };
  EXPECT_EQ(scan(RowRange::All(), {}), "abcdefg");
  EXPECT_EQ(scan(RowSet(RowRange::Prefix("c")).AddKey("g"), {}), "cg");
  EXPECT_EQ(scan(RowRange::All(), {.filter = Filter::BlockAll()}), "abcdefg");
  EXPECT_EQ(scan(RowRange::All(), {.limit = 2}), "abcd");
  EXPECT_EQ(scan(RowRange::All(), {.limit = 4}), "abcdefg");
  EXPECT_EQ(scan(RowRange::All(), {.limit = 0}), "");
  EXPECT_EQ(scan(RowRange::All(), {.reversed = true}, 2), "defg");
  EXPECT_EQ(scan(RowRange::All(), {.resume_after = "b"}, 1), "cd");
  EXPECT_EQ(
      Guarded([&](Transaction& transaction) { Must(transaction.ReadMany(table, {"a", "f"})); }),
      "af");
  EXPECT_EQ(Guarded([&](Transaction& transaction) {
              Must(transaction.Apply(table, "b", SetValue("", std::nullopt)));
              Must(transaction.Apply(table, "c", Mutation().AddToCell("sum", "", 1, At(0))));
            }),
            "");
}

TEST_F(TransactionTest, DropsIngestsAndSchemaChangesAreWritesButUpkeepIsNot) {
  const auto read = [&](Transaction& transaction) { Must(transaction.ReadRow(table, "c")); };
  const auto ingest = [&](const char* key) {
    Ingest rows = Must(table.BeginIngest());
    Must(rows.Add(key, SetValue("")));
    Must(rows.Commit());
  };
  EXPECT_TRUE(Aborts(read, [&] { Must(table.DropRows(RowRange::Closed("bb", "cc"))); }));
  EXPECT_FALSE(Aborts(read, [&] { Must(table.DropRows(RowRange::After("c"))); }));
  EXPECT_TRUE(Aborts(read, [&] { ingest("c"); }));
  EXPECT_FALSE(Aborts(read, [&] { ingest("z"); }));
  EXPECT_TRUE(Aborts(read, [&] { Must(table.Alter(SchemaChange().DropFamily("g"))); }));
  EXPECT_FALSE(Aborts(read, [&] {
    Must(database.CreateTable("new", {}));
    for (int i = 0; i < 500; ++i)
      Must(table.Apply(NumberedKey(i), SetValue(std::string(200, 'v'))));
    Must(table.Compact());
    machine.executor().RunUntilIdle();
  }));
  EXPECT_TRUE(Aborts(read, [&] { Must(database.DropTable("t")); }));
}

TEST_F(TransactionTest, TimeIsAWrite) {
  Must(table.Alter(SchemaChange().SetGcRule("g", GcRule::MaxAge(seconds(10)))));
  const auto aborts_after = [&](seconds wait, bool leaves_old_cells_out) {
    const Timestamp now = machine.clock()();
    Must(table.Apply("lease",
                     Mutation().Set("g", "old", "", now - seconds(8)).Set("g", "young", "")));
    const Filter young = Filter::TimestampRange({.start = now - seconds(1)});
    return Aborts(
        [&](Transaction& transaction) {
          Must(transaction.ReadRow(table, "lease", {leaves_old_cells_out ? young : Filter()}));
        },
        [&] { machine.clock().Advance(wait); });
  };
  EXPECT_FALSE(aborts_after(seconds(2), false));
  machine.clock().Advance(seconds(100));
  EXPECT_TRUE(aborts_after(seconds(3), false));
  EXPECT_FALSE(aborts_after(seconds(3), true));
  EXPECT_TRUE(aborts_after(seconds(11), true));
}

TEST_F(TransactionTest, ADeleteSavesOnlyTheVersionsThatLastUntilItsCommit) {
  Must(table.Alter(SchemaChange().SetGcRule(
      "g", GcRule::Intersection({GcRule::MaxAge(seconds(10)), GcRule::MaxVersions(1)}))));
  const Timestamp now = machine.clock()();
  Must(table.Apply("r", Mutation().Set("g", "", "old", now - seconds(9)).Set("g", "", "new", now)));
  EXPECT_TRUE(Aborts(
      [&](Transaction& transaction) {
        Must(transaction.Apply(table, "r", Mutation().DeleteColumn("g", "", {.start = now})));
        EXPECT_FALSE(Must(transaction.ReadRow(table, "r")).empty());
      },
      [&] { machine.clock().Advance(seconds(2)); }));
}

TEST_F(TransactionTest, QueriesAnIndexWithItsOwnWritesAndGuardsTheValues) {
  const Index index = Must(Index::Create(database, {"t", "by-q", "f", "q"}));
  Transaction transaction = Begin();
  Must(transaction.Apply(table, "b", SetValue("d", At(2))));
  EXPECT_EQ(KeysText(transaction.Query(index, "d")), "b d");
  EXPECT_EQ(KeysText(transaction.Query(index, ByteRange::Prefix("b"))), "");
  EXPECT_EQ(KeysText(index.Query("d")), "d");

  const auto query = [&](Transaction& reader) { KeysText(reader.Query(index, "new")); };
  EXPECT_FALSE(Aborts(query, [&] { Must(table.Apply("x", SetValue("other"))); }));
  EXPECT_TRUE(Aborts(query, [&] { Must(table.Apply("y", SetValue("new"))); }));

  const Index later = Must(Index::Create(
      database, {.table = "t", .name = "later", .family = "f", .asynchronous = true}));
  EXPECT_THAT(KeysText(Begin().Query(later, "")), testing::HasSubstr("asynchronous"));
}

// Neither addition gives the row the value that is asked for, but the two together do.
TEST_F(TransactionTest, AQueryDependsOnExpiryOnlyInTheRowsThatItReturns) {
  const Table aging =
      Must(database.CreateTable("aging", {.families = {{"f", GcRule::MaxAge(seconds(10))}}}));
  const Index index = Must(Index::Create(database, {"aging", "by-q", "f", "q"}));
  const auto aborts = [&](const Mutation& later, std::string_view expected) {
    Must(aging.DropRows(RowRange::All()));
    Must(aging.Apply("old", SetValue("v", std::nullopt)));
    machine.clock().Advance(seconds(8));
    Must(aging.Apply("new", SetValue("v", std::nullopt)));
    Must(aging.Apply("old", later));
    const Filter recent = Filter::TimestampRange({.start = machine.clock()() - seconds(1)});
    return Aborts(
        [&](Transaction& transaction) {
          EXPECT_EQ(KeysText(transaction.Query(index, "v", {.filter = recent})), expected);
        },
        [&] { machine.clock().Advance(seconds(3)); });
  };
  EXPECT_FALSE(aborts(Mutation().DeleteColumn("f", "other"), "new"));
  EXPECT_TRUE(aborts(Mutation().Set("f", "other", ""), "new old"));
}

TEST_F(TransactionTest, AQueryGuardsTheRowsThatItsBlindWritesChange) {
  const Index index = Must(Index::Create(database, {"t", "total", "sum", ""}));
  const Mutation add = Mutation().AddToCell("sum", "", 1, At(0));
  EXPECT_TRUE(Aborts(
      [&](Transaction& transaction) {
        Must(transaction.Apply(table, "r", add));
        EXPECT_EQ(KeysText(transaction.Query(index, EncodeInt64(2))), "");
      },
      [&] { Must(table.Apply("r", add)); }));
}

TEST_F(TransactionTest, RollsBackToASavepoint) {
  Transaction transaction = Begin();
  Must(transaction.Apply(table, "a", SetValue("")));
  const Savepoint first = transaction.SetSavepoint();
  Must(transaction.DropRows(table, RowRange::All()));
  const Savepoint second = transaction.SetSavepoint();
  EXPECT_EQ(KeysText(transaction.ReadRows(table, RowRange::All())), "");
  ASSERT_OK(transaction.RollbackTo(first));
  Must(transaction.Apply(table, "c", SetValue("")));
  EXPECT_STATUS(transaction.RollbackTo(second), kInvalidArgument);
  EXPECT_STATUS(transaction.RollbackTo(Begin().SetSavepoint()), kInvalidArgument, "not of this");
  EXPECT_STATUS(transaction.RollbackTo({}), kInvalidArgument, "not of this");
  EXPECT_EQ(KeysText(transaction.ReadRows(table, RowRange::All())), "a b c d f");
  ASSERT_OK(transaction.RollbackTo(first));
  ASSERT_OK(transaction.Commit());
  EXPECT_EQ(KeysText(table.ReadRows(RowRange::All())), "a b d f");
}

TEST_F(TransactionTest, ManyRollbacksLeaveTheRightWritesInSight) {
  Transaction transaction = Begin();
  std::map<std::string, std::int64_t> expected;
  Random random(1);
  for (int statement = 0; statement < 2000; ++statement) {
    const Savepoint before = transaction.SetSavepoint();
    const std::string key = NumberedKey(static_cast<int>(random.Below(300)));
    const bool drops = random.OneIn(10);
    if (drops) Must(transaction.DropRows(other, RowRange::Closed(key, key)));
    const std::int64_t sum = Must(transaction.Increment(other, key, "f", "", 1));
    ASSERT_EQ(sum, drops ? 1 : expected[key] + 1);
    ASSERT_EQ(Must(transaction.ReadRow(other, key)).Find("f", ""), EncodeInt64(sum));
    if (random.OneIn(3)) {
      Must(transaction.RollbackTo(before));
    } else {
      expected[key] = sum;
    }
  }
  ASSERT_OK(transaction.Commit());
  for (const auto& [key, sum] : expected) EXPECT_EQ(Must(other.Increment(key, "f", "", 0)), sum);
}

TEST_F(TransactionTest, ManyBlindWritesDoNotConflictBecauseOfAReadElsewhere) {
  EXPECT_FALSE(Aborts(
      [&](Transaction& transaction) {
        for (int i = 0; i < 100; ++i)
          Must(transaction.Apply(table, "log" + NumberedKey(i), SetValue("", std::nullopt)));
        Must(transaction.DropRows(table, RowRange::Prefix("old")));
        EXPECT_EQ(KeysText(transaction.ReadRows(table, RowRange::Before("e"))), "b d");
        Must(transaction.ReadRow(table, "f"));
      },
      [&] { Must(table.Apply("log" + NumberedKey(5), SetValue(""))); }));
}

TEST_F(TransactionTest, MayWriteFarMoreRowsThanAMemtableHolds) {
  constexpr int kRows = 20'000;
  Transaction transaction = Begin();
  for (int i = 0; i < 2 * kRows; ++i)
    Must(transaction.Increment(other, NumberedKey(i % kRows), "f", "", 1));
  ASSERT_OK(transaction.Commit());
  for (int i = 0; i < kRows; ++i)
    ASSERT_EQ(Must(other.ReadRow(NumberedKey(i))).Find("f", ""), EncodeInt64(2));
}

TEST_F(TransactionTest, ACallThatFailsChangesNothing) {
  Transaction transaction = Begin();
  EXPECT_STATUS(transaction.Apply(table, "", SetValue("")), kInvalidArgument);
  EXPECT_STATUS(transaction.Apply(table, "a", {}), kInvalidArgument);
  EXPECT_STATUS(transaction.Apply(table, "a", SetValue("").DeleteFamily("absent")), kNotFound);
  EXPECT_STATUS(transaction.ReadRow(Must(Must(database.TakeSnapshot()).OpenTable("t")), "a"),
                kInvalidArgument, "snapshot");
  EXPECT_STATUS(transaction.ReadRow(TestTable().table, "a"), kInvalidArgument, "another database");
  const std::vector<RowMutation> entries = {{"", SetValue("")}, {"z", SetValue("")}};
  const std::vector<absl::Status> statuses = transaction.BulkApply(table, entries);
  EXPECT_STATUS(statuses[0], kInvalidArgument);
  RowReader unfinished = transaction.ReadRows(table, RowRange::All());
  ASSERT_OK(transaction.Commit());
  EXPECT_EQ(KeysText(table.ReadRows(RowRange::All())), "b d f z");
  EXPECT_STATUS(*unfinished.begin(), kFailedPrecondition, "ended");
  EXPECT_STATUS(transaction.Commit(), kFailedPrecondition, "ended");

  transaction = Begin();
  Must(transaction.Apply(table, "a", SetValue("")));
  Must(database.Close());
  EXPECT_STATUS(transaction.Commit(), kFailedPrecondition, "closed");
  EXPECT_STATUS(database.BeginTransaction(), kFailedPrecondition, "closed");
}

TEST_F(TransactionTest, OneThatIsTooLargeIsToldTheLimit) {
  const Mutation large = SetValue(std::string(kMaxTransactionBytes / 4, 'v'));
  Transaction transaction = Begin();
  const Savepoint empty = transaction.SetSavepoint();
  for (int i = 0; i < 3; ++i) ASSERT_OK(transaction.Apply(table, NumberedKey(i), large));
  EXPECT_STATUS(transaction.Apply(table, "last", large), kInvalidArgument, "kMaxTransactionBytes");
  Must(transaction.RollbackTo(empty));
  EXPECT_OK(transaction.Apply(table, "last", large));
  const RowRange range = RowRange::Prefix("p");
  for (size_t i = 0; i < kMaxTransactionDrops; ++i) ASSERT_OK(transaction.DropRows(table, range));
  EXPECT_STATUS(transaction.DropRows(table, range), kInvalidArgument, "kMaxTransactionDrops");
}

TEST_F(TransactionTest, AForgottenOneIsAbortedOnceItsHistoryIsTooLong) {
  Transaction forgotten = Begin();
  Transaction reader = Begin();
  Must(forgotten.ReadRow(table, "b"));
  Must(forgotten.Apply(table, "b", SetValue("late")));
  for (int i = 0; i < 100; ++i) Must(other.Apply(std::string(4000, 'k'), SetValue("")));
  EXPECT_FALSE(Aborts([&](Transaction& young) { Must(young.ReadRow(table, "b")); }, [] {}));
  EXPECT_STATUS(forgotten.Commit(), kAborted, "so much was written");
  EXPECT_EQ(CellsText(reader.ReadRow(table, "b")), "f:q@1=b");
  EXPECT_OK(reader.Commit());
}

TEST_F(TransactionTest, OnlyReadsInAReadOnlyDatabase) {
  const Database read_only = Must(machine.OpenReadOnly());
  const Table frozen = Must(read_only.OpenTable("t"));
  EXPECT_OK(read_only.RunTransaction([&](Transaction& transaction) {
    EXPECT_STATUS(transaction.Apply(frozen, "a", SetValue("")), kFailedPrecondition, "read-only");
    return transaction.ReadRow(frozen, "b").status();
  }));
}

TEST_F(TransactionTest, ASyncedOneSurvivesAPowerCut) {
  Must(database.RunTransaction(
      [&](Transaction& transaction) { return transaction.Apply(table, "z", SetValue("")); },
      {.sync = true}));
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Table found = Must(Must(machine.AfterPowerCut(seed).Open()).OpenTable("t"));
    EXPECT_EQ(KeysText(found.ReadRows(RowRange::All())), "b d f z");
  }
}

TEST_F(TransactionTest, RunRetriesOnlyItsOwnConflicts) {
  int calls = 0;
  int conflicts = 0;
  const auto function = [&](Transaction& transaction) {
    Must(transaction.Increment(table, "n", "f", "", 1));
    if (++calls <= conflicts) Must(table.Increment("n", "f", "", 100));
    return absl::OkStatus();
  };
  conflicts = 20;
  ASSERT_OK(database.RunTransaction(function));
  EXPECT_EQ(calls, 21);
  EXPECT_EQ(Must(table.Increment("n", "f", "", 0)), 2001);

  conflicts = INT_MAX;
  EXPECT_STATUS(database.RunTransaction(function, {.timeout = std::chrono::milliseconds(5)}),
                kDeadlineExceeded, R"(table "t" at "n")");
  const std::stop_source stop;
  const auto stopping = [&](Transaction& transaction) {
    stop.request_stop();
    return function(transaction);
  };
  EXPECT_STATUS(database.RunTransaction(stopping, {.stop = stop.get_token()}), kCancelled);

  const std::string before = Contents();
  EXPECT_STATUS(database.RunTransaction([&](Transaction& transaction) {
    Must(transaction.Apply(table, "a", SetValue("")));
    EXPECT_STATUS(transaction.Commit(), kFailedPrecondition);
    return absl::AbortedError("the caller's own");
  }),
                kAborted, "own");
  EXPECT_EQ(Contents(), before);
  EXPECT_OK(database.RunTransaction([&](Transaction& transaction) {
    return transaction.Apply(Must(database.EnsureTable("new", UsualSchema())), "a", SetValue(""));
  }));
}

// "key" for each record, and "|" where a commit ends.
std::string Commits(const Table& table, const RowRange& rows = RowRange::All()) {
  std::string text;
  for (const absl::StatusOr<ChangeRecord>& record :
       table.ReadChanges({.start = ChangeStart::kOldest, .rows = rows, .follow = false})) {
    if (Must(record).kind == ChangeRecord::Kind::kHeartbeat) continue;
    text += (record->key.empty() ? "-" : record->key) + (record->ends_commit ? "|" : "");
  }
  return text;
}

TEST_F(TransactionTest, StreamsShowItsRecordsTogetherAndWhereItEnds) {
  machine.clock().Advance(seconds(1));
  for (const Table& each : {table, other})
    Must(each.Alter(SchemaChange().SetChangeStream(ChangeStream())));
  Transaction transaction = Begin();
  Must(transaction.Apply(table, "a", SetValue("")));
  Must(transaction.Apply(other, "x", SetValue("")));
  Must(table.Apply("p", SetValue("")));
  Must(transaction.DropRows(table, RowRange::Prefix("d")));
  Must(transaction.Apply(table, "z", SetValue("")));
  ASSERT_OK(transaction.Commit());
  EXPECT_EQ(Commits(table), "p|a-z|");
  EXPECT_EQ(Commits(table, RowRange::Before("c")), "a|");
  EXPECT_EQ(Commits(table, RowRange::Before("e")), "a-|");
  EXPECT_EQ(Commits(other), "x|");
  const auto first = [](const Table& source, const RowRange& rows) {
    ChangeReader records =
        source.ReadChanges({.start = ChangeStart::kOldest, .rows = rows, .follow = false});
    return Must(*records.begin()).commit;
  };
  EXPECT_EQ(first(table, RowRange::Prefix("z")), first(other, RowRange::All()));
  EXPECT_LT(first(table, RowRange::Prefix("p")), first(other, RowRange::All()));
}

TEST_F(TransactionTest, ChangesAreAppliedToAnotherTable) {
  Must(table.DropRows(RowRange::All()));
  Must(table.Alter(SchemaChange().SetChangeStream(ChangeStream())));
  Must(table.Apply("a", SetValue("", std::nullopt)));
  Must(table.Apply("b", Mutation().AddToCell("sum", "", 1, At(0))));
  Must(table.Alter(
      SchemaChange().SetGcRule("g", GcRule::MaxVersions(1)).DropFamily("g").AddFamily({"h"})));
  Must(table.Apply("c", Mutation().Set("h", "", "v")));
  Must(table.DropRows(RowRange::Prefix("a")));
  for (const absl::StatusOr<ChangeRecord>& record :
       table.ReadChanges({.start = ChangeStart::kOldest, .follow = false})) {
    const absl::Status status = database.RunTransaction(
        [&](Transaction& transaction) { return transaction.ApplyChange(other, Must(record)); });
    if (record->kind != ChangeRecord::Kind::kSchemaChange) {
      ASSERT_OK(status);
      continue;
    }
    EXPECT_STATUS(status, kFailedPrecondition, "Table::ApplyChange");
    for (int repeat = 0; repeat < 2; ++repeat) ASSERT_OK(other.ApplyChange(*record));
  }
  EXPECT_EQ(RowsText(other.ReadRows(RowRange::All())), Contents());
  EXPECT_EQ(Must(other.GetSchema()).families, Must(table.GetSchema()).families);
}

}  // namespace

}  // namespace widetable::test
