#include <chrono>
#include <filesystem>

#include "gtest/gtest.h"
#include "support/fake_clock.h"
#include "support/model.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "support/temp_directory.h"
#include "widetable/index.h"
#include "widetable/replication.h"

namespace widetable::test {
namespace {

class RestoreUntilTest : public testing::Test {
 protected:
  void Pass() const { clock.Advance(std::chrono::seconds(1)); }
  void Set(std::string_view key, std::string_view value) const {
    Pass();
    Must(table.Apply(key, Mutation().Set("f", "q", value)));
  }
  absl::StatusOr<ModelTables> RestoredAt(Timestamp time,
                                         const RestoreUntilOptions& options = {}) const {
    absl::Status status = RestoreUntil(backup, restored, source, time, options).status();
    EXPECT_FALSE(std::filesystem::exists(restored.native() + ".restoring"));
    EXPECT_EQ(std::filesystem::exists(restored), status.ok());
    if (!status.ok()) return status;
    absl::StatusOr<ModelTables> tables =
        ReadTables(Must(Database::Open(restored, {.clock = clock})));
    std::filesystem::remove_all(restored);
    return tables;
  }

  TempDirectory directory;
  std::filesystem::path backup = directory.path() / "backup";
  std::filesystem::path restored = directory.path() / "restored";
  FakeClock clock;
  Database source = Must(Database::Open(directory.path() / "source", {.clock = clock}));
  Table table = Must(source.CreateTable(
      "t", {.families = {{"f"}}, .change_stream = ChangeStream{std::chrono::hours(1)}}));
};

TEST_F(RestoreUntilTest, BringsBackTheMomentBeforeAWrongDelete) {
  Must(Index::Create(source, {"t", "i", "f", "q", /*unique=*/true}));
  Set("x", "1");
  Must(Backup(directory.path() / "source", backup));
  Set("y", "2");
  Pass();
  Must(table.Alter(SchemaChange().AddFamily({"sum", {}, Aggregation::kSum})));
  Must(source.RunTransaction([&](Transaction& transaction) {
    Must(transaction.Apply(table, "x",
                           Mutation().Set("f", "q", "2").AddToCell("sum", "n", 3, At(0))));
    return transaction.Apply(table, "y", Mutation().Set("f", "q", "1"));
  }));
  const ModelTables before = Must(ReadTables(source));
  Pass();
  const Timestamp mistake = clock();
  Must(table.DropRows(RowRange::All()));
  Set("z", "3");

  EXPECT_EQ(FirstDifference(before, Must(RestoredAt(mistake))), "");
  EXPECT_EQ(FirstDifference(Must(ReadTables(source)), Must(RestoredAt(Timestamp::max()))), "");
}

TEST_F(RestoreUntilTest, NamesEachTableThatCannotBeBroughtForward) {
  Must(source.CreateTable("silent", {}));
  Must(source.CreateTable("gone", {.change_stream = ChangeStream()}));
  Set("x", "1");
  Must(Backup(directory.path() / "source", backup));
  EXPECT_STATUS(RestoredAt(clock() - std::chrono::seconds(1)), kFailedPrecondition,
                "the backup has commits up to");
  Set("y", "2");
  Must(source.DropTable("gone"));
  Must(source.CreateTable("new", {}));
  Pass();
  for (const char* cause :
       {R"("silent" cannot be brought to that time: it had no change stream)",
        R"("gone" cannot be brought to that time: it has been dropped)",
        R"("new" cannot be brought to that time: the backup does not have it)"}) {
    EXPECT_STATUS(RestoredAt(clock()), kFailedPrecondition, cause);
  }
  EXPECT_EQ(Must(RestoredAt(clock(), {.tables = {{"t"}}})).at("t").rows.size(), 2);
  clock.Advance(std::chrono::hours(2));
  EXPECT_STATUS(RestoredAt(clock(), {.tables = {{"t"}}}), kFailedPrecondition,
                "has no records from before");
}

}  // namespace

}  // namespace widetable::test
