// Opening and closing, on real directories; tables; and how long handles last.
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/database_fixture.h"
#include "support/temp_directory.h"

namespace widetable::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Names = std::vector<std::string>;

// A handle without a backend would crash on its first use.
static_assert(!std::is_constructible_v<Database, std::nullptr_t>);
static_assert(!std::is_constructible_v<Snapshot, std::nullptr_t>);
static_assert(!std::is_constructible_v<Table, std::nullptr_t>);
static_assert(std::input_iterator<RowReader::Iterator>);
static_assert(std::input_iterator<ChangeReader::Iterator>);

Mutation OneCell() { return Mutation().Set("f", "q", "v", At(1)); }

// The status of every call that changes a table, and of every other call on one.
std::vector<absl::Status> TryWrites(const Table& table) {
  return {table.Apply("r", OneCell()),
          table.BulkApply({{{"r", OneCell()}}}).at(0),
          table.DropRows(RowRange::All()),
          table.CheckAndMutate("r", {}, {OneCell()}).status(),
          table.ReadModifyWrite("r", RowUpdate().Append("f", "q", "v")).status(),
          table.Increment("r", "f", "n", 1).status(),
          table.Alter(SchemaChange().AddFamily({"new"})),
          table.Compact()};
}
std::vector<absl::Status> TryReads(const Table& table) {
  RowReader rows = table.ReadRows(RowRange::All());
  return {table.ReadRow("r").status(),
          rows.begin() == RowReader::end() ? absl::OkStatus() : rows.begin()->status(),
          table.SampleRowKeys().status(), table.GetSchema().status(), table.ListTablets().status()};
}

void ExpectEach(const std::vector<absl::Status>& statuses, absl::StatusCode code,
                const char* cause = "") {
  int call = 0;
  for (const absl::Status& status : statuses) {
    EXPECT_TRUE(HasCode(status, code, cause)) << "call " << call;
    ++call;
  }
}

class OpenTest : public testing::Test {
 protected:
  Table CreateTable() const {
    return Must(Must(Database::Open(path)).CreateTable("t", {.families = {{"f"}}}));
  }

  TempDirectory directory;
  fs::path path = directory.path() / "db";
};

TEST_F(OpenTest, CreatesADatabaseOnlyIfAllowed) {
  for (const fs::path& place : {path, directory.path()}) {
    EXPECT_STATUS(Database::Open(place, {.create_if_missing = false}), kNotFound, place.string());
    EXPECT_STATUS(Database::Open(place, {.read_only = true}), kNotFound, place.string());
  }
  EXPECT_TRUE(fs::is_empty(directory.path()));
  EXPECT_OK(Database::Open(path));
  EXPECT_EQ(Must(Must(Database::Open(path / "", {.create_if_missing = false})).ListTables()),
            Names());
}

TEST_F(OpenTest, LeavesAloneADirectoryThatHoldsSomethingElse) {
  const fs::path letter = directory.path() / "letter.txt";
  std::ofstream(letter) << "Dear all";
  EXPECT_STATUS(Database::Open(directory.path()), kFailedPrecondition, directory.path().string());
  EXPECT_STATUS(Database::Open(letter), kFailedPrecondition, letter.string());
  EXPECT_EQ(std::distance(fs::directory_iterator(directory.path()), {}), 1);
  EXPECT_EQ(fs::file_size(letter), 8);
}

TEST_F(OpenTest, RefusesAnEmptyPathAndANullClock) {
  EXPECT_STATUS(Database::Open(""), kInvalidArgument, "empty");
  EXPECT_STATUS(Database::Open(path, {.clock = nullptr}), kInvalidArgument, "clock");
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(OpenTest, RefusesASecondWriterByAnyNameUntilTheFirstCloses) {
  const Database first = Must(Database::Open(path));
  fs::create_directory_symlink(path, directory.path() / "alias");
  EXPECT_STATUS(Database::Open(path), kFailedPrecondition, "writer");
  // A refusal must not release the lock, as closing a file would with POSIX's record locks.
  EXPECT_STATUS(Database::Open(directory.path() / "alias"), kFailedPrecondition, "writer");
  EXPECT_OK(Database::Open(path, {.read_only = true}));
  EXPECT_OK(first.CreateTable("t", {}));
  ASSERT_OK(first.Close());
  EXPECT_EQ(Must(Must(Database::Open(path)).ListTables()), Names{"t"});
}

TEST_F(OpenTest, AnyHandleKeepsTheDatabaseOpenAndTheLastClosesIt) {
  std::optional<Table> table = CreateTable();
  ASSERT_OK(table->Apply("r", OneCell()));
  EXPECT_STATUS(Database::Open(path), kFailedPrecondition);

  std::optional<RowReader> reader = table->ReadRows(RowRange::All());
  table.reset();
  EXPECT_STATUS(Database::Open(path), kFailedPrecondition);
  EXPECT_EQ(RowsText(*std::exchange(reader, std::nullopt)), "r{f:q@1=v}");

  std::optional<Snapshot> snapshot = Must(Must(Database::Open(path)).TakeSnapshot());
  EXPECT_STATUS(Database::Open(path), kFailedPrecondition);
  table = Must(snapshot->OpenTable("t"));
  snapshot.reset();
  EXPECT_EQ(CellsText(table->ReadRow("r")), "f:q@1=v");
  table.reset();

  bool recovered = false;
  EXPECT_OK(Database::Open(path, {.on_event = [&](const Event& event) {
                             if (event.kind == Event::Kind::kRecovery) recovered = true;
                           }}));
  EXPECT_FALSE(recovered);
}

TEST_F(OpenTest, ByDefaultACellTakesTheSystemTime) {
  const Timestamp before =
      std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  const Table table = CreateTable();
  ASSERT_OK(table.Apply("r", Mutation().Set("f", "q", "v")));
  const Timestamp written = Must(table.ReadRow("r")).cells().front().timestamp();
  EXPECT_LE(before, written);
  EXPECT_LE(written, std::chrono::system_clock::now());
}

using DatabaseTest = DatabaseFixture;

TEST_F(DatabaseTest, AfterCloseEveryCallOnEveryHandleFails) {
  for (const char* key : {"a", "b"}) ASSERT_OK(table.Apply(key, OneCell()));
  const Snapshot snapshot = Must(database.TakeSnapshot());
  const Table frozen = Must(snapshot.OpenTable("t"));
  RowReader reader = table.ReadRows(RowRange::All());
  RowReader::Iterator row = reader.begin();
  ASSERT_OK(*row);

  ASSERT_OK(database.Close());
  constexpr absl::StatusCode kCode = absl::StatusCode::kFailedPrecondition;
  ExpectEach(TryWrites(table), kCode, "closed");
  ExpectEach(TryReads(table), kCode, "closed");
  ExpectEach(TryReads(frozen), kCode, "closed");
  ExpectEach(
      {database.CreateTable("u", {}).status(), database.EnsureTable("t", {}).status(),
       database.OpenTable("t").status(), database.ListTables().status(), database.DropTable("t"),
       database.TakeSnapshot().status(), database.GetStatistics().status(), database.Flush(),
       database.WaitForCompaction(), snapshot.OpenTable("t").status(), (++row)->status()},
      kCode, "closed");
  EXPECT_TRUE(++row == RowReader::end());
  EXPECT_EQ(table.name(), "t");
  EXPECT_OK(database.Close());

  // The old handles neither hold the lock nor disturb the next writer.
  Reopen();
  EXPECT_EQ(Contents(), "a{f:q@1=v} b{f:q@1=v}");
}

TEST_F(DatabaseTest, HandlesOfADroppedTableFailEvenIfItsNameComesBack) {
  ASSERT_OK(table.Apply("r", OneCell()));
  ASSERT_OK(database.DropTable("t"));
  const Table successor = Must(database.CreateTable("t", UsualSchema()));
  ExpectEach(TryWrites(table), absl::StatusCode::kNotFound, "dropped");
  ExpectEach(TryReads(table), absl::StatusCode::kNotFound, "dropped");
  EXPECT_EQ(RowsText(successor.ReadRows(RowRange::All())), "");
}

TEST_F(DatabaseTest, SnapshotsAndReadOnlyOpensRefuseWrites) {
  ASSERT_OK(table.Apply("r", OneCell()));
  const Database reader = Must(machine.OpenReadOnly());
  constexpr absl::StatusCode kCode = absl::StatusCode::kFailedPrecondition;
  for (const Table& frozen :
       {Must(reader.OpenTable("t")), Must(Must(database.TakeSnapshot()).OpenTable("t"))}) {
    ExpectEach(TryWrites(frozen), kCode, "read-only");
    ExpectEach(TryReads(frozen), absl::StatusCode::kOk);
  }
  ExpectEach({reader.CreateTable("u", {}).status(), reader.DropTable("t")}, kCode, "read-only");
  EXPECT_EQ(Contents(), "r{f:q@1=v}");
}

TEST_F(DatabaseTest, TablesAreListedByName) {
  for (const char* name : {"a.b-c", "_", "Z", "9"}) ASSERT_OK(database.CreateTable(name, {}));
  ASSERT_OK(database.DropTable("Z"));
  ReopenAfterDeath();
  EXPECT_EQ(Must(database.ListTables()), (Names{"9", "_", "a.b-c", "t"}));
}

TEST_F(DatabaseTest, StoresWhetherTabletSettingsWereChosen) {
  // The engine's own choices, so that only their presence tells the tables apart.
  const TableSchema chosen = {.tablet_bytes = 64 << 20, .tablet_rows_per_second = 10'000};
  Must(database.CreateTable("chosen", chosen));
  Must(database.CreateTable("open", {}));
  for (int start = 0; start < 3; ++start) {
    EXPECT_EQ(Must(Must(database.OpenTable("chosen")).GetSchema()), chosen);
    const TableSchema open = Must(Must(database.EnsureTable("open", chosen)).GetSchema());
    EXPECT_EQ(open.tablet_bytes, std::nullopt);
    EXPECT_EQ(open.tablet_rows_per_second, std::nullopt);
    ReopenAfterDeath();
  }
}

TEST_F(DatabaseTest, EnsureTableAddsWhatIsMissingAndKeepsTheRest) {
  const Family added = {"e", GcRule::MaxAge(1h), Aggregation::kMax, {"cold", Compression::kNone}};
  EXPECT_EQ(Must(Must(database.EnsureTable("u", {{added}})).GetSchema()), TableSchema{{added}});

  ASSERT_OK(table.Apply("r", OneCell()));
  TableSchema expected = UsualSchema();
  expected.families.insert(expected.families.begin(), added);
  for (int start = 0; start < 2; ++start) {
    const Table ensured = Must(database.EnsureTable("t", {.families = {{"g"}, added}}));
    EXPECT_EQ(Must(ensured.GetSchema()), expected);
    EXPECT_EQ(Must(table.GetSchema()), expected);
    EXPECT_EQ(Contents(), "r{f:q@1=v}");
    Reopen();
  }
}

TEST_F(DatabaseTest, EnsureTableRefusesToChangeWhatIsStored) {
  const auto ensure = [&](const Family& family) {
    return database.EnsureTable("t", {.families = {{"added"}, family}});
  };
  const Family sum = UsualSchema().families.back();
  EXPECT_STATUS(ensure({"f", GcRule::MaxVersions(1)}), kFailedPrecondition, "maxversions=1");
  EXPECT_STATUS(ensure({sum.name}), kFailedPrecondition, sum.name);
  EXPECT_STATUS(ensure({sum.name, {}, sum.aggregation, {"cold"}}), kFailedPrecondition, sum.name);
  EXPECT_STATUS(database.EnsureTable("t", {.granularity = Granularity::kMilliseconds}),
                kFailedPrecondition, "granularity");
  EXPECT_EQ(Must(table.GetSchema()), UsualSchema());
}

}  // namespace
}  // namespace widetable::test
