// Every release must read what an earlier one wrote. The other tests read only what this code has
// written, so they pass even if the writer and the reader change together.
//
// format_1/ is what MakeSpecimen left in format version 1. Once a release has had that version,
// neither those files nor the calls that made them may change. This stores a new version's:
//
//   WIDETABLE_STORE_SPECIMEN=1 build/dev/tests/durability_test --gtest_filter='FormatTest.*'
#include "base/format.h"

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/ids.h"
#include "gtest/gtest.h"
#include "maintenance/maintenance.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/model.h"
#include "support/operation.h"
#include "support/small_database.h"
#include "tablet/manifest.h"

namespace widetable::test {
namespace {

using std::chrono::hours;

// The place in the specimen's stream after the first of its two flushes.
constexpr const char* kToken = "ASoAAAAAAAAAAoCglKWNHWf_____D3Mq8p8";

SimulatedMachine EmptyMachine() {
  SimulatedMachine machine({.file_shape = {.block_bytes = 256,
                                           .partition_blocks = 4,
                                           .large_value_bytes = 64,
                                           .training_bytes = 4096},
                            .memtable_bytes = 1 << 20,
                            .cache_bytes = 1 << 20});
  Must(machine.disk().CreateDirectory(SimulatedMachine::kDirectory));
  return machine;
}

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

// It has sorted files with a dictionary and without, several tablets, retired rules, a change
// stream, and logs with each kind of change.
SimulatedMachine MakeSpecimen() {
  SimulatedMachine machine = EmptyMachine();
  machine.disk().Replace(SimulatedMachine::PathOf(SimulatedMachine::kManifest),
                         internal::EncodeManifest({.database = internal::DatabaseId{42}}));
  const Database database = Must(machine.Open());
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
  Must(table.Alter(SchemaChange().SetChangeStream(ChangeStream{hours(48)})));
  Must(database.Flush());

  machine.clock().Advance(std::chrono::microseconds(1500));
  WriteEachKind(table, 10);
  Must(table.Alter(SchemaChange().SetGcRule("f", GcRule::Never()).AddFamily({"brief"})));
  Must(database.Flush());

  WriteEachKind(table, 20);
  Must(table.Alter(SchemaChange().DropFamily("brief").SetStorage("sum", {"apart"})));
  Must(database.CreateTable("dropped", {}));
  Must(database.DropTable("dropped"));
  return machine.AfterProcessDeath();
}

std::filesystem::path PathOfSpecimen(std::uint32_t version) {
  return absl::StrCat(WIDETABLE_SOURCE_DIR, "/tests/durability/format_", version);
}

void Store(const SimulatedMachine& specimen) {
  const std::filesystem::path directory = PathOfSpecimen(internal::kFormatVersion);
  std::filesystem::remove_all(directory);
  std::filesystem::create_directory(directory);
  for (const auto& [name, contents] : specimen.Files()) {
    std::ofstream(directory / name, std::ios::binary) << contents;
  }
}

SimulatedMachine Load(std::uint32_t version) {
  SimulatedMachine machine = EmptyMachine();
  for (const auto& entry : std::filesystem::directory_iterator(PathOfSpecimen(version))) {
    std::ifstream file(entry.path(), std::ios::binary);
    machine.disk().Replace(SimulatedMachine::PathOf(entry.path().filename().string()),
                           std::string(std::istreambuf_iterator<char>(file), {}));
  }
  return machine;
}

// A line for each record after kToken, and for each of its parts.
std::vector<std::string> Changes(const Database& database) {
  std::vector<std::string> lines;
  const Table table = Must(database.OpenTable("t"));
  for (const absl::StatusOr<ChangeRecord>& result :
       table.ReadChanges({.start = Must(ChangeToken::Parse(kToken)), .follow = false})) {
    const ChangeRecord record = Must(result);
    lines.push_back(absl::StrFormat("%d %s %s %s", static_cast<int>(record.kind),
                                    record.token.ToString(), record.key, Describe(record.rows)));
    for (const RowOperation& part : record.mutation.operations()) {
      lines.push_back(absl::StrFormat(
          "%d %s %s", static_cast<int>(part.kind), Describe(part.range),
          CellText(part.family, part.qualifier, part.timestamp.value_or(At(-1)), part.value)));
    }
    for (const SchemaChange::Step& step : record.schema_change.steps()) {
      lines.push_back(absl::StrFormat("%d %s", static_cast<int>(step.kind),
                                      Describe(TableSchema{.families = {step.family}})));
    }
  }
  return lines;
}

TEST(FormatTest, FilesOfEachVersionGiveTheAnswersOfNewOnes) {
  SimulatedMachine fresh = MakeSpecimen();
  if (NumberFromEnvironment("WIDETABLE_STORE_SPECIMEN")) Store(fresh);
  const Database expected = Must(fresh.Open());
  ASSERT_GT(Changes(expected).size(), 30);

  for (std::uint32_t version = 1; version <= internal::kFormatVersion; ++version) {
    SCOPED_TRACE(absl::StrCat("version ", version));
    SimulatedMachine stored = Load(version);
    EXPECT_EQ(Must(internal::Verify(SimulatedMachine::kDirectory, stored.environment())).problems,
              std::vector<absl::Status>());
    const Database database = Must(stored.Open());
    EXPECT_EQ(FirstDifference(Must(ReadTables(expected)), Must(ReadTables(database))), "");
    EXPECT_EQ(Changes(database), Changes(expected));
    RequireConsistentAnswers(database);
  }
}

}  // namespace
}  // namespace widetable::test
