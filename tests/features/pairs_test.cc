// Each pair of features, against a database that uses neither and gets the same writes.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "support/database_fixture.h"
#include "support/random.h"
#include "support/simulated_cluster.h"

namespace widetable::test {
namespace {

enum class Feature : std::uint8_t {
  kGcRules,
  kAggregates,
  kSnapshots,
  kStreams,
  kIndexes,
  kTransactions,
  kIngest,
  kBackup,
  kVerify,
  kSalvage,
  kReplication,
};
constexpr const char* kFeatureNames[] = {"GcRules", "Aggregates",   "Snapshots",  "Streams",
                                         "Indexes", "Transactions", "Ingest",     "Backup",
                                         "Verify",  "Salvage",      "Replication"};
using Features = std::set<Feature>;

// Each pair, and then the two largest sets that go together.
std::vector<Features> Combinations() {
  Features all;
  std::vector<Features> combinations;
  for (std::size_t number = 0; number < std::size(kFeatureNames); ++number) {
    const auto feature = static_cast<Feature>(number);
    for (const Feature other : all) combinations.push_back({other, feature});
    all.insert(feature);
  }
  for (const Feature left_out : {Feature::kIngest, Feature::kReplication})
    combinations.emplace_back(all).erase(left_out);
  return combinations;
}

std::string NamesOf(const testing::TestParamInfo<Features>& info) {
  std::string names;
  for (const Feature feature : info.param)
    names += kFeatureNames[static_cast<std::size_t>(feature)];
  return names;
}

class FeaturePairsTest : public testing::TestWithParam<Features> {
 protected:
  static bool Has(Feature feature) { return GetParam().contains(feature); }
  static const char* IndexedFamily() { return Has(Feature::kAggregates) ? "sum" : "f"; }

  static TableSchema Schema() {
    const GcRule gc =
        Has(Feature::kGcRules)
            ? GcRule::Union({GcRule::MaxVersions(2), GcRule::MaxAge(std::chrono::seconds(150))})
            : GcRule::Never();
    TableSchema schema = {.families = {{"f", gc}}};
    if (Has(Feature::kAggregates)) {
      schema.families.push_back({"sum", gc, Aggregation::kSum});
      schema.families.push_back({"users", gc, Aggregation::kDistinctCount});
    }
    if (Has(Feature::kStreams)) schema.change_stream.emplace();
    return schema;
  }

  // Sets of small and large values, nulls, inputs and deletes, in a few rows.
  std::vector<RowMutation> NextWrites() {
    const Timestamp time = reference_.machine.clock()();
    std::vector<RowMutation> writes(20);
    for (auto& [key, mutation] : writes) {
      key = NumberedKey(static_cast<int>(random_.Below(30)));
      if (random_.OneIn(8)) mutation.DeleteRow();
      if (random_.OneIn(8)) mutation.DeleteColumn("f", "q");
      random_.OneIn(5) ? mutation.SetNull("f", "q", time)
                       : mutation.Set("f", "q", random_.Bytes(random_.Pick({1, 2, 300})), time);
      if (!Has(Feature::kAggregates)) continue;
      mutation.AddToCell("sum", "q", random_.Between(1, 9), time)
          .AddToCell("users", "q", random_.Between(1, 9), time);
    }
    return writes;
  }

  void Write(int round) {
    const std::vector<RowMutation> writes = NextWrites();
    for (const auto& [key, mutation] : writes) Must(reference_.table.Apply(key, mutation));
    std::optional<Transaction> transaction;
    if (Has(Feature::kTransactions)) {
      transaction = Must(database_.BeginTransaction());
      Must(transaction->ReadRow(table_, writes[0].key));
    }
    if (Has(Feature::kIngest) && round % 2 == 0) {
      Ingest ingest = Must(table_.BeginIngest());
      for (const auto& [key, mutation] : writes) Must(ingest.Add(key, mutation));
      Must(ingest.Commit());
      if (!transaction) return;
      Must(transaction->Apply(table_, "stale", Mutation().Set("f", "q", "v")));
      EXPECT_STATUS(transaction->Commit(), kAborted);
      return;
    }
    for (const auto& [key, mutation] : writes)
      Must(transaction ? transaction->Apply(table_, key, mutation) : table_.Apply(key, mutation));
    if (transaction) Must(transaction->Commit());
  }

  void Pass(std::chrono::seconds time) {
    for (const SimulatedMachine* machine : {&reference_.machine, &machine_}) machine->Pass(time);
    if (!standby_) return;
    standby_->machine.Pass(time);
    Must(leader_->replica().Beat());
    standby_->PullAll(*leader_);
  }

  // What `table` must hold, and the keys that its index must find.
  struct Expected {
    std::string rows;
    std::string indexed;
  };
  Expected ExpectedNow() const {
    std::vector<std::pair<std::string, std::string>> entries;
    for (const absl::StatusOr<Row>& row : reference_.table.ReadRows(RowRange::All())) {
      Must(row.status());
      if (const auto value = row->Find(IndexedFamily(), "q"))
        entries.emplace_back(*value, row->key());
    }
    std::ranges::sort(entries);
    return {reference_.Contents(),
            absl::StrJoin(entries, " ",
                          [](std::string* out, const auto& entry) { *out += entry.second; })};
  }

  void Check(const Database& database, const Expected& expected,
             const std::optional<Snapshot>& snapshot = std::nullopt) const {
    const Table table = Must(snapshot ? snapshot->OpenTable("t") : database.OpenTable("t"));
    EXPECT_EQ(RowsText(table.ReadRows(RowRange::All())), expected.rows);
    if (Has(Feature::kIndexes)) {
      const Index index = Must(Index::Open(database, "t", "i"));
      EXPECT_EQ(KeysText(index.Query(ByteRange::All(), {.snapshot = snapshot})), expected.indexed);
    }
    if (!Has(Feature::kStreams)) return;
    // The stream must rebuild the table, as of the time at which that is read.
    const TestTable mirror(Schema());
    mirror.machine.clock().Set(Must(table.CurrentChangeToken()).time());
    for (const absl::StatusOr<ChangeRecord>& record :
         table.ReadChanges({.start = ChangeStart::kOldest, .follow = false}))
      Must(mirror.table.ApplyChange(Must(record)));
    EXPECT_EQ(mirror.Contents(), expected.rows);
  }

  // Backs up, salvages and verifies, each from the result of the one before.
  void Maintain(const SimulatedMachine& machine) const {
    std::string directory = SimulatedMachine::kDirectory;
    if (Has(Feature::kBackup)) {
      Must(internal::Backup(directory, "/backup", {}, machine.environment()));
      Must(internal::Restore("/backup", directory = "/restored", machine.environment()));
      Check(Must(machine.OpenAt(directory)), ExpectedNow());
    }
    if (Has(Feature::kSalvage)) {
      EXPECT_TRUE(
          Must(internal::Salvage(directory, "/salvaged", machine.environment())).damage.empty());
      Check(Must(machine.OpenAt(directory = "/salvaged")), ExpectedNow());
    }
    if (Has(Feature::kVerify)) {
      EXPECT_THAT(Must(internal::Verify(directory, machine.environment())).problems,
                  testing::IsEmpty());
    }
  }

  Database Open() {
    if (!Has(Feature::kReplication)) return Must(machine_.Open());
    leader_.emplace(internal::ReplicaOptions{.name = "a"}, machine_);
    standby_.emplace(internal::ReplicaOptions{.name = "b", .join = true, .standby = true});
    Settle({&*leader_, &*standby_});
    return leader_->database();
  }

  Random random_{1};
  TestTable reference_{Schema()};  // It gets only plain writes, which the model test vouches for.
  SimulatedMachine machine_;
  std::optional<SimulatedCluster> leader_;
  std::optional<SimulatedCluster> standby_;
  Database database_ = Open();
  Table table_ = Must(database_.CreateTable("t", Schema()));
};

TEST_P(FeaturePairsTest, WorkTogetherOrAreRefusedByName) {
  if (Has(Feature::kIngest) && Has(Feature::kReplication)) {
    EXPECT_STATUS(table_.BeginIngest(), kUnimplemented, "replicated");
    return;
  }
  const Database& reader = standby_ ? standby_->database() : database_;
  if (Has(Feature::kIndexes)) Must(Index::Create(database_, {"t", "i", IndexedFamily(), "q"}));
  Pass(std::chrono::seconds(1));
  if (Has(Feature::kIndexes)) Must(Must(Index::Open(reader, "t", "i")).CatchUp());

  std::optional<Snapshot> snapshot;
  Expected then;
  for (int round = 0; round < 6; ++round) {
    Write(round);
    Pass(std::chrono::seconds(60));
    if (round == 2 && Has(Feature::kSnapshots)) {
      snapshot = Must(reader.TakeSnapshot());
      then = ExpectedNow();
    }
    if (round == 3) Must(Must(reader.OpenTable("t")).Compact());
  }
  ASSERT_NE(ExpectedNow().indexed, "");
  Check(reader, ExpectedNow());
  Maintain(machine_);
  if (standby_) Maintain(standby_->machine);
  if (snapshot) Check(reader, then, snapshot);
}

INSTANTIATE_TEST_SUITE_P(Each, FeaturePairsTest, testing::ValuesIn(Combinations()), NamesOf);

}  // namespace

}  // namespace widetable::test
