// Every release must read what an earlier one wrote. The other tests read only what this code has
// written, so they pass even if the writer and the reader change together.
//
// format_1/ is what MakeSpecimen left in format version 1, and format_1.txt is all that it holds.
// Once a release has had that version, neither may change. This stores a new version's:
//
//   WIDETABLE_STORE_SPECIMEN=1 build/dev/tests/durability_test --gtest_filter='FormatTest.*'
#include "storage/file/format.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/ids.h"
#include "durability/specimens.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "storage/maintenance/maintenance.h"
#include "storage/version/manifest.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/model.h"
#include "support/model_sketch.h"
#include "support/operation.h"
#include "support/random.h"
#include "support/simulated_cluster.h"
#include "support/small_database.h"
#include "widetable/index.h"

namespace widetable::test {
namespace {

using std::chrono::hours;

// Each kind of operation, in rows from `first` on.
void WriteEachKind(const Table& table, int first) {
  const Mutation cells = Mutation()
                             .Set("f", "large", std::string(100, 'x'))
                             .Set("f", "q", "new", At(9000))
                             .AddToCell("sum", "n", first, At(0))
                             .AddToCell("min", "n", first, At(0))
                             .AddToCell("max", "n", first, At(0));
  Must(table.Apply(NumberedKey(0), cells));
  Must(table.Apply(NumberedKey(first), Mutation().DeleteRow()));
  Must(table.Apply(NumberedKey(first + 1), Mutation().DeleteFamily("f").Set("g", "q", "alone")));
  Must(table.Apply("wide", Mutation().DeleteColumn("g", NumberedKey(first), {At(0), At(99'000)})));
  Must(table.DropRows(RowRange::Closed(NumberedKey(first + 3), NumberedKey(first + 4))));
}

// A table with a loose run, and an index that has yet to apply a change.
void AddIndexedTable(const SimulatedMachine& machine, const Database& database) {
  const Table users = Must(database.CreateTable("users", {.families = {{"f"}}}));
  for (const std::string city : {"Lima", "Oslo", "Pune"}) {
    for (const char* user : {"-1", "-2"})
      Must(users.Apply(city + user, Mutation().Set("f", "city", city)));
  }
  Must(users.Apply("long", Mutation().Set("f", "city", std::string(600, 'L'))));
  Must(database.Flush());
  machine.disk().Intercept([](const FileOperation& operation) {
    return operation.kind == FileOperation::Kind::kRead ? Fault::kIoError : Fault::kNone;
  });
  Must(users.DropRows(RowRange::Prefix("Pune")));
  Must(database.Flush());
  machine.disk().Intercept(nullptr);
  Must(Must(Index::Create(database, {.table = "users",
                                     .name = "by-city",
                                     .family = "f",
                                     .qualifier = "city",
                                     .asynchronous = true}))
           .CatchUp());
  Must(Index::Create(database, {"users", "by-city-at-once", "f", "city"}));
  Must(Index::Create(
      database,
      {.table = "users", .name = "by-mail", .family = "f", .qualifier = "mail", .unique = true}));
  Must(users.Alter(SchemaChange()
                       .SetKeyFormat("{city}-{number}")
                       .SetType({"f", "mail", ValueType::kText})
                       .SetType({.family = "f", .type = ValueType::kNumber, .noted = true})));
  Must(users.Apply("Oslo-1", Mutation().Set("f", "mail", "ada@example.com")));
  Must(users.Apply("Lima-2", Mutation().Set("f", "city", "Oslo")));
}

// A protected table with sketches of both forms, nulls and linked large values, which an ingest and
// a transaction have written to.
void AddCountingTable(const Database& database) {
  const Table visits = Must(database.CreateTable(
      "visits", {.families = {{"f"}, {.name = "hll", .aggregation = Aggregation::kDistinctCount}},
                 .deletion_protection = true}));
  Ingest ingest = Must(visits.BeginIngest());
  Mutation sketches =
      Mutation().MergeToCell("hll", "dense", SketchOf(InputsFrom(0, 100), {6, 11}), At(0));
  for (const int user : {7, 8, 9}) sketches.AddToCell("hll", "sparse", user, At(0));
  Must(ingest.Add("page", sketches.SetNull("f", "q", At(2)).Set("f", "q", "before", At(1))));
  Must(ingest.Commit());
  for (int flush = 0; flush < 4; ++flush) {
    for (const char* half : {"a", "z"})
      Must(visits.Apply(absl::StrCat(half, flush),
                        Mutation().Set("f", "q", Random(flush).Bytes(2000))));
    Must(database.Flush());
  }
  Must(database.WaitForCompaction());
}

// It has sorted files with a dictionary and without, several tablets, retired rules, a change
// stream, each kind of index, and logs with each kind of change.
SimulatedMachine MakeSpecimen() {
  SimulatedMachine machine = MachineForSpecimens();
  machine.disk().Replace(SimulatedMachine::PathOf(SimulatedMachine::kManifest),
                         internal::EncodeManifest({.database = internal::DatabaseId{42}}));
  const Database database = Must(machine.Open());
  AddCountingTable(database);
  const GcRule nested = GcRule::Union(
      {GcRule::MaxVersions(3), GcRule::Intersection({GcRule::MaxAge(hours(1)), GcRule::Never()})});
  const Table table = Must(database.CreateTable(
      "t", {.families = {{.name = "f", .gc = GcRule::MaxVersions(1)},
                         {.name = "g", .gc = nested, .storage = {"apart", Compression::kNone}},
                         {.name = "max", .aggregation = Aggregation::kMax},
                         {.name = "min", .aggregation = Aggregation::kMin},
                         {.name = "sum", .aggregation = Aggregation::kSum}},
            .granularity = Granularity::kMilliseconds,
            .split_keys = {NumberedKey(50)},
            .tablet_bytes = 1 << 20,
            .tablet_rows_per_second = 500}));
  Mutation wide;
  for (int row = 0; row < 100; ++row) {
    const std::string value = absl::StrCat("the value of row ", row, ", which is much like others");
    Must(table.Apply(NumberedKey(row), Mutation().Set("f", "q", value, At(5000))));
    if (row < 40) wide.Set("g", NumberedKey(row), "wide", At(1000 * std::int64_t{row}));
  }
  Must(table.Apply("wide", wide));
  Must(table.Apply("floats",
                   Mutation().Set("f", "q", Random(1).Floats(63) + std::string(12, '\0'))));
  Must(table.Alter(SchemaChange().SetChangeStream(ChangeStream{hours(48)})));
  Must(database.Flush());

  machine.clock().Advance(std::chrono::microseconds(1500));
  WriteEachKind(table, 10);
  Must(table.Alter(SchemaChange().SetGcRule("f", GcRule::Never()).AddFamily({"brief"})));
  Must(database.Flush());

  AddIndexedTable(machine, database);
  WriteEachKind(table, 20);
  Must(table.Alter(SchemaChange().DropFamily("brief").SetStorage("sum", {"apart"})));
  Must(database.RunTransaction([&](Transaction& transaction) {
    Must(transaction.Apply(table, "both", Mutation().SetNull("f", "q")));
    return transaction.Apply(Must(database.OpenTable("visits")), "page",
                             Mutation().AddToCell("hll", "sparse", 10, At(0)));
  }));
  Must(database.CreateTable("dropped", {}));
  Must(database.DropTable("dropped"));
  return machine.AfterProcessDeath();
}

void StoreFiles(const SimulatedMachine& specimen, const std::filesystem::path& path) {
  std::filesystem::remove_all(path);
  std::filesystem::create_directory(path);
  for (const auto& [name, contents] : specimen.Files()) {
    std::ofstream(path / name, std::ios::binary) << contents;
  }
}

void Store(SimulatedMachine specimen) {
  std::filesystem::path path = PathOfSpecimen(internal::kFormatVersion);
  StoreFiles(specimen, path);
  std::ofstream(path.concat(".txt"))
      << absl::StrJoin(ContentLines(Must(specimen.Open())), "\n") << '\n';
}

// The token in a line of ContentLines, if it has one.
std::optional<ChangeToken> TokenIn(const std::string& line) {
  const std::vector<std::string> words = absl::StrSplit(line, ' ');
  const absl::StatusOr<ChangeToken> token = ChangeToken::Parse(words.size() > 2 ? words[2] : "");
  return token.ok() ? std::optional(*token) : std::nullopt;
}

// Each writer draws a random id, which goes into its tokens.
std::vector<std::string> WithoutTokens(std::vector<std::string> lines) {
  for (std::string& line : lines) {
    if (const std::optional<ChangeToken> token = TokenIn(line))
      line = absl::StrReplaceAll(line, {{token->ToString(), ""}});
  }
  return lines;
}

// A consumer may have stored any token of the release, and must get the records that follow it.
void ExpectTokensToResume(const Database& database, const std::vector<std::string>& lines) {
  const std::vector<std::string> changes = ChangeLines(database);
  int tokens = 0;
  for (const std::string& line : lines) {
    const std::optional<ChangeToken> token = TokenIn(line);
    if (!token || "change " + changes.back() == line) continue;
    auto next = std::ranges::find(changes, line.substr(line.find(' ') + 1));
    ASSERT_NE(next, changes.end());
    next = std::find_if(next + 1, changes.end(), [](const std::string& change) {
      return TokenIn("change " + change).has_value();
    });
    EXPECT_EQ(ChangeLines(database, {.start = *token, .follow = false}),
              std::vector(next, changes.end()));
    ++tokens;
  }
  EXPECT_GT(tokens, 10);
}

void ExpectToHoldVersion(SimulatedMachine machine, std::uint32_t version) {
  SCOPED_TRACE(absl::StrCat("version ", version));
  EXPECT_THAT(Must(internal::Verify(SimulatedMachine::kDirectory, machine.environment())).problems,
              testing::IsEmpty());
  const Database database = Must(machine.Open());
  ExpectTokensToResume(database, StoredContentLines(version));
  EXPECT_THAT(ContentLines(database), testing::ContainerEq(StoredContentLines(version)));
  RequireConsistentAnswers(database);

  const ModelTables before = Must(ReadTables(database));
  for (const auto& [name, table] : before) Must(Must(database.OpenTable(name)).Compact());
  EXPECT_EQ(FirstDifference(before, Must(ReadTables(database))), "");
}

TEST(FormatTest, TheStoredDatabaseOfEachVersionOpensWhole) {
  if (NumberFromEnvironment("WIDETABLE_STORE_SPECIMEN")) Store(MakeSpecimen());
  for (std::uint32_t version = 1; version <= internal::kFormatVersion; ++version) {
    ExpectToHoldVersion(LoadSpecimen(PathOfSpecimen(version)), version);
  }
}

// Two primaries that were cut off from each other. Each has entries that the other lacks, some in
// its files and some in its log.
void StoreGroup() {
  SimulatedCluster a({.name = "a"}, MachineForSpecimens());
  Must(a.database().CreateTable("t",
                                {.families = {{"f"}, {"old"}, {"sum", {}, Aggregation::kSum}}}));
  SimulatedCluster b({.name = "b", .join = true}, MachineForSpecimens());
  Settle({&a, &b});
  Must(b.table().Apply("r", Mutation()
                                .Set("f", "deleted", "v", At(1))
                                .Set("old", "q", "v")
                                .AddToCell("sum", "n", 1, At(0))));
  Must(b.database().Flush());
  for (const SimulatedCluster* cluster : {&a, &b}) cluster->machine.Pass(hours(1));
  Must(a.table().Apply("r",
                       Mutation().DeleteColumn("f", "deleted").AddToCell("sum", "n", 2, At(0))));
  Must(a.table().Alter(SchemaChange().DropFamily("old").AddFamily({"old"})));
  Must(a.database().Flush());
  Must(Index::Create(a.database(), {"t", "i", "f", "q"}));
  Must(a.database().CreateTable("dropped", {}));
  Must(a.database().DropTable("dropped"));
  Must(a.replica().Beat());
  Must(b.table().Apply("r", Mutation().Set("f", "q", "kept", At(2))));
  for (const SimulatedCluster* cluster : {&a, &b}) {
    StoreFiles(
        cluster->machine.AfterProcessDeath(),
        PathOfSpecimen(internal::kFormatVersion).concat("_cluster_" + cluster->options.name));
  }
}

TEST(FormatTest, TheStoredClustersOfEachVersionConverge) {
  if (NumberFromEnvironment("WIDETABLE_STORE_SPECIMEN")) StoreGroup();
  const TestTable expected;
  Must(expected.table.Apply(
      "r", Mutation().Set("f", "q", "kept", At(2)).AddToCell("sum", "n", 3, At(0))));
  for (std::uint32_t version = 2; version <= internal::kFormatVersion; ++version) {
    SimulatedCluster a({.name = "a"}, LoadSpecimen(PathOfSpecimen(version).concat("_cluster_a")));
    SimulatedCluster b({.name = "b"}, LoadSpecimen(PathOfSpecimen(version).concat("_cluster_b")));
    Settle({&a, &b});
    for (const SimulatedCluster* cluster : {&a, &b}) {
      EXPECT_EQ(cluster->status().leader, "a");
      EXPECT_EQ(RowsText(cluster->table().ReadRows(RowRange::All())), expected.Contents());
      EXPECT_EQ(
          KeysText(Must(Index::Ensure(cluster->database(), {"t", "i", "f", "q"})).Query("kept")),
          "r");
    }
  }
}

TEST(FormatTest, ANewDatabaseHoldsTheSame) {
  EXPECT_THAT(WithoutTokens(ContentLines(Must(MakeSpecimen().Open()))),
              testing::ContainerEq(WithoutTokens(StoredContentLines(internal::kFormatVersion))));
}

}  // namespace
}  // namespace widetable::test
