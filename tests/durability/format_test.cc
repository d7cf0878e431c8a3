// Every release must read what an earlier one wrote. The other tests read only what this code has
// written, so they pass even if the writer and the reader change together.
//
// format_1/ is what MakeSpecimen left in format version 1, and format_1.txt is all that it holds.
// Once a release has had that version, neither may change. This stores a new version's:
//
//   WIDETABLE_STORE_SPECIMEN=1 build/dev/tests/durability_test --gtest_filter='FormatTest.*'
#include "base/format.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/ids.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "maintenance/maintenance.h"
#include "support/database_fixture.h"
#include "support/environments.h"
#include "support/model.h"
#include "support/operation.h"
#include "support/small_database.h"
#include "tablet/manifest.h"
#include "widetable/index.h"

namespace widetable::test {
namespace {

using std::chrono::hours;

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
  Must(Must(Index::Create(database, {"users", "by-city", "f", "city"})).CatchUp());
  Must(users.Apply("Lima-2", Mutation().Set("f", "city", "Oslo")));
}

// It has sorted files with a dictionary and without, several tablets, retired rules, a change
// stream, an index, and logs with each kind of change.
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

  AddIndexedTable(machine, database);
  WriteEachKind(table, 20);
  Must(table.Alter(SchemaChange().DropFamily("brief").SetStorage("sum", {"apart"})));
  Must(database.CreateTable("dropped", {}));
  Must(database.DropTable("dropped"));
  return machine.AfterProcessDeath();
}

std::filesystem::path PathOfSpecimen(std::uint32_t version) {
  return absl::StrCat(WIDETABLE_SOURCE_DIR, "/tests/durability/format_", version);
}

std::string ReadFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

SimulatedMachine Load(std::uint32_t version) {
  SimulatedMachine machine = EmptyMachine();
  for (const auto& entry : std::filesystem::directory_iterator(PathOfSpecimen(version))) {
    machine.disk().Replace(SimulatedMachine::PathOf(entry.path().filename().string()),
                           ReadFile(entry.path()));
  }
  return machine;
}

// A line for each record, and for each of its parts.
std::vector<std::string> Changes(const Database& database,
                                 const ChangeOptions& options = {.start = ChangeStart::kOldest,
                                                                 .follow = false}) {
  std::vector<std::string> lines;
  const Table table = Must(database.OpenTable("t"));
  for (const absl::StatusOr<ChangeRecord>& result : table.ReadChanges(options)) {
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

// A line for each table, cell and change, and for what the index finds.
std::vector<std::string> Contents(const Database& database) {
  std::vector<std::string> lines;
  for (const auto& [name, table] : Must(ReadTables(database))) {
    lines.push_back(absl::StrCat("table ", name, " ", Describe(table.schema)));
    for (const auto& [key, row] : table.rows) {
      for (const auto& [column, versions] : row) {
        for (const auto& [time, value] : versions) {
          lines.push_back(
              absl::StrCat(key, " ", CellText(column.first, column.second, time, value)));
        }
      }
    }
  }
  for (const std::string& change : Changes(database)) lines.push_back("change " + change);
  const Index index = Must(Index::Open(database, "users", "by-city"));
  lines.push_back("indexed " + KeysText(index.Query(ByteRange::All())));
  lines.push_back("long " + KeysText(index.Query(std::string(600, 'L'))));
  Must(index.CatchUp());
  lines.push_back("caught up " + KeysText(index.Query("Oslo")));
  return lines;
}

void Store(SimulatedMachine specimen) {
  std::filesystem::path path = PathOfSpecimen(internal::kFormatVersion);
  std::filesystem::remove_all(path);
  std::filesystem::create_directory(path);
  for (const auto& [name, contents] : specimen.Files()) {
    std::ofstream(path / name, std::ios::binary) << contents;
  }
  std::ofstream(path.concat(".txt"))
      << absl::StrJoin(Contents(Must(specimen.Open())), "\n") << '\n';
}

std::vector<std::string> StoredContents(std::uint32_t version) {
  return absl::StrSplit(ReadFile(PathOfSpecimen(version).concat(".txt")), '\n', absl::SkipEmpty());
}

// The token in a line of Contents, if it has one.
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
  const std::vector<std::string> changes = Changes(database);
  int tokens = 0;
  for (const std::string& line : lines) {
    const std::optional<ChangeToken> token = TokenIn(line);
    if (!token || "change " + changes.back() == line) continue;
    auto next = std::ranges::find(changes, line.substr(line.find(' ') + 1));
    ASSERT_NE(next, changes.end());
    next = std::find_if(next + 1, changes.end(), [](const std::string& change) {
      return TokenIn("change " + change).has_value();
    });
    EXPECT_EQ(Changes(database, {.start = *token, .follow = false}),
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
  ExpectTokensToResume(database, StoredContents(version));
  EXPECT_THAT(Contents(database), testing::ContainerEq(StoredContents(version)));
  RequireConsistentAnswers(database);

  const ModelTables before = Must(ReadTables(database));
  for (const auto& [name, table] : before) Must(Must(database.OpenTable(name)).Compact());
  EXPECT_EQ(FirstDifference(before, Must(ReadTables(database))), "");
}

TEST(FormatTest, TheStoredDatabaseOfEachVersionOpensWhole) {
  if (NumberFromEnvironment("WIDETABLE_STORE_SPECIMEN")) Store(MakeSpecimen());
  for (std::uint32_t version = 1; version <= internal::kFormatVersion; ++version) {
    ExpectToHoldVersion(Load(version), version);
  }
}

TEST(FormatTest, ANewDatabaseHoldsTheSame) {
  EXPECT_THAT(WithoutTokens(Contents(Must(MakeSpecimen().Open()))),
              testing::ContainerEq(WithoutTokens(StoredContents(internal::kFormatVersion))));
}

}  // namespace
}  // namespace widetable::test
