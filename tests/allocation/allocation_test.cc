// Fails each allocation of each kind of call in turn, as disk_error_test.cc fails file operations.

#include <functional>
#include <new>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/out_of_memory.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "support/allocation_faults.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/model_index.h"
#include "support/replica.h"
#include "widetable/index.h"
#include "widetable/status.h"

namespace widetable::test {
namespace {

// A database with sorted files, a change stream, indexes, and commits that are only in its log.
SimulatedMachine MakeStart() {
  TestTable start({.families = {{"f", GcRule::MaxVersions(2)},
                                {"g"},
                                {.name = "hll", .aggregation = Aggregation::kDistinctCount},
                                {.name = "sum", .aggregation = Aggregation::kSum}},
                   .change_stream = ChangeStream{}});
  for (int row = 0; row < 6; ++row) {
    Must(start.table.Apply(NumberedKey(row),
                           Mutation().Set("f", "q", std::string(20 * row, 'v'), At(row))));
    if (row == 2) {
      Must(Must(Index::Create(start.database, {.table = "t",
                                               .name = "index",
                                               .family = "f",
                                               .qualifier = "q",
                                               .asynchronous = true}))
               .CatchUp());
      Must(Index::Create(start.database, {"t", "at-once", "f", "q"}));
    }
    if (row % 2 == 0) Must(start.database.Flush());
  }
  return start.machine.AfterProcessDeath();
}

// What a call works on.
struct Scene {
  explicit Scene(const SimulatedMachine& start)
      : machine(start.AfterProcessDeath()),
        database(Must(machine.Open())),
        table(Must(database.OpenTable("t"))) {
    Must(table.Apply("logged", Mutation().Set("g", "q", "v")));
  }

  SimulatedMachine machine;
  Database database;
  Table table;
};

template <class Reader>
absl::Status Drain(Reader reader) {
  for (const auto& item : reader) {
    if (!item.ok()) return item.status();
  }
  return absl::OkStatus();
}

// The arguments are made in advance, since building them may throw.
struct Call {
  const char* name = "";
  std::function<absl::Status(Scene&)> make = nullptr;
};

std::vector<Call> Calls() {
  const Mutation plain =
      Mutation().Set("f", "q", "new").Set("g", "large", std::string(20'000, 'x'));
  const Mutation mixed = Mutation()
                             .DeleteColumn("f", "q", {.start = At(1)})
                             .Set("g", "q", "v")
                             .AddToCell("hll", "n", 1, At(0))
                             .AddToCell("sum", "n", 1, At(0));
  const std::string key = NumberedKey(1);
  const RowRange range = RowRange::Closed(NumberedKey(1), NumberedKey(3));
  const RowSet all = RowRange::All();
  const TableSchema schema = {.families = {{"f"}}, .change_stream = ChangeStream{}};
  const SchemaChange change = SchemaChange().SetGcRule("f", GcRule::MaxVersions(1)).DropFamily("g");
  const Filter filter = Filter::Column("f", "q");
  const Branches branches = {.if_true = mixed, .if_false = plain};
  const std::vector<RowMutation> entries = {{key, plain}};
  const std::filesystem::path directory = SimulatedMachine::kDirectory;
  const std::filesystem::path copy = "/copy";
  const auto maintain = [](const Scene& scene, auto call) {
    return internal::CatchOutOfMemory([&] { return call(scene.machine.environment()).status(); });
  };
  return {
      {"Apply", [=](Scene& scene) { return scene.table.Apply(key, plain); }},
      {"ApplyThatReads",
       [=](Scene& scene) { return scene.table.Apply(key, mixed, {.sync = true}); }},
      {"BulkApply",
       [=](Scene& scene) {
         // With no memory for the vector of results, it can only throw.
         return internal::CatchOutOfMemory([&] { return scene.table.BulkApply(entries).front(); });
       }},
      {"Ingest",
       [=](Scene& scene) {
         absl::StatusOr<Ingest> ingest = scene.table.BeginIngest();
         absl::Status status = ingest.status();
         // Each of these fills a memtable.
         for (int i = 0; i < 2 && status.ok(); ++i)
           status = ingest->Add(i == 0 ? "first" : "second", plain);
         return status.ok() ? ingest->Commit() : status;
       }},
      {"CheckAndMutate",
       [=](Scene& scene) { return scene.table.CheckAndMutate(key, filter, branches).status(); }},
      {"Increment", [=](Scene& scene) { return scene.table.Increment(key, "g", "n", 1).status(); }},
      {"Transaction",
       [=](Scene& scene) {
         const auto run = [&](Transaction& transaction) {
           absl::Status status = transaction.Apply(scene.table, key, mixed);
           status.Update(Drain(transaction.ReadRows(scene.table, all)));
           status.Update(transaction.DropRows(scene.table, range));
           status.Update(transaction.Increment(scene.table, key, "g", "n", 1).status());
           return status;
         };
         return scene.database.RunTransaction(std::ref(run));
       }},
      {"CreateIndex", [schema = IndexSchema{"t", "new", "f", "q", true}](
                          Scene& scene) { return Index::Create(scene.database, schema).status(); }},
      {"DropRows", [=](Scene& scene) { return scene.table.DropRows(range); }},
      {"Alter", [=](Scene& scene) { return scene.table.Alter(change); }},
      {"CreateTable",
       [=](Scene& scene) { return scene.database.CreateTable("new", schema).status(); }},
      {"DropTable", [](Scene& scene) { return scene.database.DropTable("t"); }},
      {"Flush", [](Scene& scene) { return scene.database.Flush(); }},
      {"Compact", [](Scene& scene) { return scene.table.Compact(); }},
      {"BackgroundWork",
       [](Scene& scene) {
         scene.machine.clock().Advance(std::chrono::days(30));
         scene.machine.executor().RunUntilIdle();
         return absl::OkStatus();
       }},
      {"Close", [](Scene& scene) { return scene.database.Close(); }},
      {"ReadRow", [=](Scene& scene) { return scene.table.ReadRow(key).status(); }},
      {"ReadMany",
       [=](Scene& scene) { return scene.table.ReadMany({key, "row00004", "logged"}).status(); }},
      {"ReadRows", [=](Scene& scene) { return Drain(scene.table.ReadRows(all)); }},
      {"ReadChanges", [options = ChangeOptions{.start = ChangeStart::kOldest, .follow = false}](
                          Scene& scene) { return Drain(scene.table.ReadChanges(options)); }},
      {"GetStatistics", [](Scene& scene) { return scene.database.GetStatistics().status(); }},
      {"CatchUp",
       [](Scene& scene) {
         const absl::StatusOr<Index> index = Index::Open(scene.database, "t", "index");
         return index.ok() ? index->CatchUp() : index.status();
       }},
      {"Backup",
       [=](Scene& scene) {
         return maintain(scene, [&](const internal::Environment& environment) {
           return internal::Backup(directory, copy, {}, environment);
         });
       }},
      {"Verify",
       [=](Scene& scene) {
         return maintain(
             scene, [&](const internal::Environment& environment) -> absl::StatusOr<bool> {
               const absl::StatusOr<VerifyReport> report = internal::Verify(directory, environment);
               if (!report.ok()) return report.status();
               if (!report->problems.empty()) return report->problems.front();
               return true;
             });
       }},
  };
}

// The tables but for the one that shows that writing has resumed.
ModelTables TablesOf(const Database& database) {
  ModelTables tables = Must(ReadTables(database));
  tables.erase("later");
  return tables;
}

// The parameters are the call, and whether all allocations fail after the first that does.
class AllocationTest : public testing::TestWithParam<std::tuple<Call, bool>> {};

TEST_P(AllocationTest, LosesNothingAcknowledgedAndWritingResumes) {
  const auto& [call, lasts] = GetParam();
  const SimulatedMachine start = MakeStart();
  const Timestamp then = start.clock()();
  Scene sound(start);
  const ModelTables before = TablesOf(sound.database);
  ASSERT_OK(call.make(sound));
  const ModelTables after = TablesOf(Must(sound.machine.AfterProcessDeath().Open()));

  // A slow build leaves out some allocations of the calls that make many.
  std::uint64_t first = 0;
  for (;; first += kSanitized ? 1 + first / 16 : 1) {
    SCOPED_TRACE(absl::StrCat("allocation ", first));
    start.clock().Set(then);
    Scene scene(start);
    AllocationFaults faults(first, lasts);
    const absl::Status status = faults.During([&] { return call.make(scene); });
    if (!faults.has_failed()) break;
    if (!status.ok()) {
      ASSERT_STATUS(status, kResourceExhausted, "memory");
    }
    const auto is_possible = [&](const ModelTables& tables) {
      return status.ok() ? tables == after
                         : tables == before || (IsOutcomeUnknown(status) && tables == after);
    };
    ASSERT_TRUE(is_possible(TablesOf(Must(scene.machine.AfterProcessDeath().Open())))) << status;

    if (call.name == std::string_view("Close")) {
      ASSERT_OK(scene.database.Close());
      scene.database = Must(scene.machine.Open());
    }
    const Table later = Must(scene.database.CreateTable("later", {.families = {{"f"}}}));
    ASSERT_OK(later.Apply("key", Mutation().Set("f", "q", "v")));
    const ModelTables live = Must(ReadTables(scene.database));
    ASSERT_TRUE(is_possible(TablesOf(scene.database))) << status;
    ASSERT_EQ(CheckIndexes(scene.database, live).difference, "");
    SimulatedMachine killed = scene.machine.AfterProcessDeath();
    ASSERT_THAT(Must(internal::Verify(SimulatedMachine::kDirectory, killed.environment())).problems,
                testing::IsEmpty());
    ASSERT_EQ(FirstDifference(live, Must(ReadTables(Must(killed.Open())))), "");
  }
  EXPECT_GT(first, 0);
}

INSTANTIATE_TEST_SUITE_P(Each, AllocationTest,
                         testing::Combine(testing::ValuesIn(Calls()), testing::Bool()),
                         [](const auto& test) {
                           return absl::StrCat(std::get<Call>(test.param).name,
                                               std::get<bool>(test.param) ? "Lasting" : "Once");
                         });

TEST(AllocationAtOpenTest, RecoveryFailsCleanlyAndLosesNothing) {
  const SimulatedMachine start = MakeStart();
  const ModelTables expected = TablesOf(Must(start.AfterProcessDeath().Open()));
  const std::filesystem::path directory = SimulatedMachine::kDirectory;
  const Options options = {.clock = start.clock()};
  for (const bool lasts : {false, true}) {
    for (std::uint64_t first = 0;; first += kSanitized ? 1 + first / 16 : 1) {
      SCOPED_TRACE(absl::StrCat("allocation ", first));
      SimulatedMachine machine = start.AfterProcessDeath();
      const internal::Environment environment = machine.environment();
      AllocationFaults faults(first, lasts);
      // The database is closed again while allocations still fail.
      const absl::Status status = faults.During(
          [&] { return internal::OpenDatabase(directory, options, environment).status(); });
      if (!faults.has_failed()) break;
      if (!status.ok()) {
        ASSERT_STATUS(status, kResourceExhausted, "memory");
      }
      ASSERT_EQ(FirstDifference(expected, TablesOf(Must(machine.Open()))), "");
    }
  }
}

}  // namespace

}  // namespace widetable::test
