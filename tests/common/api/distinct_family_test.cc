// A family that counts distinct inputs, with each of the other features.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/model/fragment.h"
#include "common/model/fragment_check.h"
#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "support/database_fixture.h"
#include "support/model_sketch.h"
#include "support/random.h"

namespace widetable::test {
namespace {

Family DistinctFamily(std::string name = "hll") {
  return {.name = std::move(name), .aggregation = Aggregation::kDistinctCount};
}

Mutation AddingInputs(std::int64_t first, std::int64_t end, Timestamp time = At(0)) {
  Mutation mutation;
  for (; first < end; ++first) mutation.AddToCell("hll", "q", first, time);
  return mutation;
}

std::string SketchIn(const absl::StatusOr<Row>& row) {
  return std::string(Must(row).Find("hll", "q").value_or("absent"));
}

class DistinctFamilyTest : public DatabaseFixture {
 protected:
  // With the sizes of a real database, so that many inputs share a memtable.
  DistinctFamilyTest()
      : DatabaseFixture({.families = {{"f"}, DistinctFamily()}},
                        SimulatedMachine(internal::Environment())) {}

  std::string Stored() const { return SketchIn(table.ReadRow("r")); }
};

TEST_F(DistinctFamilyTest, FlushesCompactionsAndReopeningNeverChangeTheBytes) {
  Random random(1);
  std::int64_t count = 0;
  for (const std::int64_t end : {1, 2, 40, 3000, 12'000, 18'500, 19'500, 24'000}) {
    SCOPED_TRACE(end);
    while (count < end) {
      const std::int64_t next = std::min(end, count + random.Pick({1, 1, 1, 1, 3, 50}));
      const std::int64_t first = std::max<std::int64_t>(0, count - random.Pick({0, 0, 2}));
      Must(table.Apply(
          "r", random.OneIn(20)
                   ? Mutation().MergeToCell("hll", "q", SketchOf(InputsFrom(first, next)), At(0))
                   : AddingInputs(first, next)));
      count = next;
    }
    const std::string expected = SketchOf(InputsFrom(0, end));
    EXPECT_TRUE(Stored() == expected);
    if (end % 3 == 0) ReopenAfterDeath();
    EXPECT_TRUE(Stored() == expected);
    Must(database.Flush());
    EXPECT_TRUE(Stored() == expected);
    if (end % 4 == 0) Must(table.Compact());
    if (end % 5 == 0) Reopen();
    EXPECT_TRUE(Stored() == expected);
  }
  EXPECT_NEAR(static_cast<double>(Must(EstimateDistinctCount(Stored()))), 24'000, 400);
}

TEST_F(DistinctFamilyTest, ASnapshotKeepsItsSketchWhileTheMemtableMergesNewerInputs) {
  std::vector<Snapshot> snapshots;
  for (int input = 0; input < 100; ++input) {
    Must(table.Apply("r", AddingInputs(input, input + 1)));
    snapshots.push_back(Must(database.TakeSnapshot()));
  }
  for (int input = 0; input < 100; ++input) {
    EXPECT_EQ(SketchIn(Must(snapshots[input].OpenTable("t")).ReadRow("r")),
              SketchOf(InputsFrom(0, input + 1)));
  }
}

TEST_F(DistinctFamilyTest, AnInputIsSmallInTheLogAndTheMemtableHoweverLargeTheSketch) {
  constexpr int kInputs = 5000;
  const auto log_bytes = [this] {
    std::size_t bytes = 0;
    for (const auto& [name, contents] : machine.Files())
      bytes += name.ends_with(".wal") ? contents.find_last_not_of('\0') + 1 : 0;
    return bytes;
  };
  Must(table.Apply("r", AddingInputs(-50'000, 0)));
  const std::size_t logged = log_bytes();
  ASSERT_GT(logged, 32U << 10);
  for (int input = 0; input < kInputs; ++input)
    Must(table.Apply("r", AddingInputs(input, input + 1)));
  EXPECT_LT(log_bytes() - logged, 120U * kInputs);
  // A sketch for each input would have filled several memtables.
  Must(database.WaitForCompaction());
  EXPECT_TRUE(machine.Names(".rows").empty());
  EXPECT_TRUE(Stored() == SketchOf(InputsFrom(-50'000, kInputs)));
}

TEST_F(DistinctFamilyTest, ALowerPrecisionSpreadsToTheCellUntilItIsDeleted) {
  Must(table.Apply("r", AddingInputs(0, 100)));
  Must(database.Flush());
  Must(table.Apply(
      "r", Mutation().MergeToCell("hll", "q", SketchOf(InputsFrom(50, 150), {10, 15}), At(0))));
  Must(table.Apply("r", AddingInputs(150, 200)));
  EXPECT_EQ(Stored(), SketchOf(InputsFrom(0, 200), {10, 15}));

  Must(table.Apply("r", Mutation()
                            .DeleteColumn("hll", "q")
                            .MergeToCell("hll", "q", SketchOf({1, 2}, {18, 25}), At(0))));
  EXPECT_EQ(Stored(), SketchOf({1, 2}));
}

TEST_F(DistinctFamilyTest, TransactionsIngestsAndChangeStreamsFoldItToo) {
  Must(table.Alter(SchemaChange().SetChangeStream(ChangeStream())));
  Must(table.Apply("r", AddingInputs(0, 10)));
  Ingest ingest = Must(table.BeginIngest());
  for (int input = 5; input < 60; ++input) Must(ingest.Add("r", AddingInputs(input, input + 1)));
  Must(ingest.Commit());
  Transaction transaction = Must(database.BeginTransaction());
  for (int input = 60; input < 90; ++input)
    Must(transaction.Apply(table, "r",
                           Mutation().MergeToCell("hll", "q", SketchOf({input}), At(0))));
  const std::string expected = SketchOf(InputsFrom(0, 90));
  EXPECT_EQ(SketchIn(transaction.ReadRow(table, "r")), expected);
  EXPECT_EQ(Stored(), SketchOf(InputsFrom(0, 60)));
  Must(transaction.Commit());
  EXPECT_EQ(Stored(), expected);

  const Table replica = Must(database.CreateTable("replica", {.families = {DistinctFamily()}}));
  for (const absl::StatusOr<ChangeRecord>& record :
       table.ReadChanges({.start = ChangeStart::kOldest, .follow = false})) {
    if (Must(record).kind == ChangeRecord::Kind::kMutation)
      Must(replica.Apply(record->key, record->mutation));
  }
  EXPECT_EQ(SketchIn(replica.ReadRow("r")), expected);
}

TEST_F(DistinctFamilyTest, ACopyKeepsTheBytesAndMergesVersionsThatBecomeOne) {
  Must(table.Apply("r", AddingInputs(0, 30'000, At(1001))));
  Must(table.Apply("r", AddingInputs(29'000, 31'000, At(1002))));
  const TestTable coarse(
      {.families = {{"f"}, DistinctFamily()}, .granularity = Granularity::kMilliseconds});
  Must(CopyTable(database, coarse.database, "t",
                 {.threads = 1, .merge_versions = true, .verify = true}));
  EXPECT_TRUE(SketchIn(coarse.table.ReadRow("r")) == SketchOf(InputsFrom(0, 31'000)));
}

TEST_F(DistinctFamilyTest, BackupAndSalvageKeepTheBytes) {
  Must(table.Apply("r", AddingInputs(0, 30'000)));
  Must(database.Flush());
  for (int input = 30'000; input < 30'100; ++input)
    Must(table.Apply("r", AddingInputs(input, input + 1)));
  const SimulatedMachine after = machine.AfterProcessDeath();
  const internal::Environment environment = after.environment();
  EXPECT_TRUE(Must(internal::Verify(SimulatedMachine::kDirectory, environment)).problems.empty());
  Must(internal::Backup(SimulatedMachine::kDirectory, "/backup", {}, environment));
  Must(internal::Restore("/backup", "/restored", environment));
  Must(internal::Salvage(SimulatedMachine::kDirectory, "/salvaged", environment));
  for (const char* directory : {"/restored", "/salvaged"}) {
    const Database copy = Must(after.OpenAt(directory));
    EXPECT_TRUE(SketchIn(Must(copy.OpenTable("t")).ReadRow("r")) ==
                SketchOf(InputsFrom(0, 30'100)));
  }
}

TEST(StoredSketchTest, RecoveryAndVerifyAcceptOnlyASoundOne) {
  const auto is_well_formed = [](const std::string& value) {
    internal::FragmentBuilder builder;
    builder.Add({.key = {"hll", "q", internal::EntryKind::kCell, At(0)},
                 .value = value,
                 .aggregation = Aggregation::kDistinctCount});
    return internal::IsWellFormed(builder.Finish());
  };
  EXPECT_TRUE(is_well_formed(SketchOf({1})));
  EXPECT_FALSE(is_well_formed(SketchOf({1}) + "\x80"));
  EXPECT_FALSE(is_well_formed(EncodeInt64(1)));
}

TEST_F(DistinctFamilyTest, AStateThatIsNoSketchOfIntegersIsRefused) {
  const auto merge = [this](const std::string& state) {
    return table.Apply("r", AddingInputs(0, 1).MergeToCell("hll", "q", state, At(0)));
  };
  EXPECT_STATUS(merge(""), kInvalidArgument, "MergeToCell in \"hll\"");
  EXPECT_STATUS(merge("not a sketch"), kInvalidArgument, "not an HLL++ sketch");
  EXPECT_STATUS(merge(SketchOf({1}, {.value_type = 11})), kInvalidArgument, "64-bit integers");
  EXPECT_STATUS(table.Apply("r", Mutation().Set("hll", "q", SketchOf({1}))), kInvalidArgument,
                "aggregate");
  EXPECT_EQ(Stored(), "absent");
}

TEST_F(DistinctFamilyTest, ItHasNoTypeAndNoIndex) {
  EXPECT_EQ(Must(table.GetSchema()).TypeOf("hll", "q"), ValueType::kBytes);
  EXPECT_STATUS(table.Alter(SchemaChange().SetType({.family = "hll", .type = ValueType::kInt64})),
                kInvalidArgument, "distinct count");
  for (const bool asynchronous : {false, true}) {
    IndexSchema schema = {"t", "i", "hll", "q"};
    schema.asynchronous = asynchronous;
    EXPECT_STATUS(Index::Create(database, schema), kInvalidArgument, "distinct count");
  }
  Must(Index::Create(database, {"t", "i", "f", "q"}));
  EXPECT_STATUS(table.Alter(SchemaChange().DropFamily("f").AddFamily(DistinctFamily("f"))),
                kFailedPrecondition, "the index \"i\"");
  Must(table.Alter(SchemaChange().DropFamily("f")));
  EXPECT_STATUS(database.EnsureTable("t", {.families = {DistinctFamily("f")}}), kFailedPrecondition,
                "the index \"i\"");
}

}  // namespace
}  // namespace widetable::test
