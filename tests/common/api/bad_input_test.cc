// Bad input gets the documented code and a message that names the cause, and changes nothing.
#include <bit>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/database_fixture.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;
using Code = absl::StatusCode;

constexpr std::uint8_t kNoEnumerator = 9;

class BadInputTest : public DatabaseFixture {
 protected:
  void SetUp() override {
    Must(table.Apply("r", Mutation().Set("f", "text", "1", At(1))));
    files_ = machine.Files();
  }

  void TearDown() override {
    EXPECT_EQ(Contents(), "r{f:text@1=1}");
    EXPECT_EQ(Must(table.GetSchema()), UsualSchema());
    EXPECT_EQ(Must(database.ListTables()), std::vector<std::string>{"t"});
    EXPECT_TRUE(machine.Files() == files_) << "a file changed";
  }

  // The failure must be the scan's only element.
  absl::Status ScanError(const RowSet& rows, const ScanOptions& options = {}) const {
    std::vector<absl::Status> statuses;
    for (const auto& row : table.ReadRows(rows, options)) statuses.push_back(row.status());
    return statuses.size() == 1 ? statuses.front() : absl::UnknownError("not one element");
  }

  // By each way of applying a mutation, the branch that is not taken included.
  void ExpectRefused(const std::string& key, const Mutation& mutation, Code code,
                     const std::string& cause) const {
    SCOPED_TRACE(cause);
    EXPECT_TRUE(HasCode(table.Apply(key, mutation), code, cause));
    EXPECT_TRUE(HasCode(table.BulkApply({{{key, mutation}}}).at(0), code, cause));
    EXPECT_TRUE(HasCode(table.CheckAndMutate(key, {}, {mutation, Good()}).status(), code, cause));
    EXPECT_TRUE(HasCode(table.CheckAndMutate(key, {}, {Good(), mutation}).status(), code, cause));
  }

  // By each way of adding a family.
  void ExpectRefused(const Family& family, const std::string& cause) const {
    SCOPED_TRACE(cause);
    const TableSchema schema = {.families = {{"good"}, family}};
    EXPECT_STATUS(database.CreateTable("new", schema), kInvalidArgument, cause);
    EXPECT_STATUS(database.EnsureTable("t", schema), kInvalidArgument, cause);
    EXPECT_STATUS(table.Alter(SchemaChange().DropFamily("f").AddFamily(family)), kInvalidArgument,
                  cause);
  }

  static Mutation Good() { return Mutation().DeleteRow().Set("g", "q", "v"); }

 private:
  std::map<std::string, std::string> files_;
};

TEST_F(BadInputTest, AnEmptyRowKey) {
  ExpectRefused("", Good(), Code::kInvalidArgument, "empty");
  EXPECT_STATUS(table.Increment("", "f", "q", 1), kInvalidArgument, "empty");
  EXPECT_STATUS(table.ReadRow(""), kInvalidArgument, "empty");
  EXPECT_STATUS(ScanError(RowSet::Keys({"r", ""})), kInvalidArgument, "empty");
}

TEST_F(BadInputTest, NothingToDo) {
  EXPECT_STATUS(table.Apply("r", {}), kInvalidArgument, "empty");
  EXPECT_STATUS(table.CheckAndMutate("r", {}, {}), kInvalidArgument, "empty");
  EXPECT_STATUS(table.ReadModifyWrite("r", {}), kInvalidArgument, "empty");
  EXPECT_TRUE(table.BulkApply({}).empty());
}

TEST_F(BadInputTest, AnUnknownFamily) {
  for (const Mutation& mutation :
       {Good().Set("stranger", "q", "v"), Good().AddToCell("stranger", "q", 1, At(0)),
        Good().DeleteColumn("stranger", "q"), Good().DeleteFamily("stranger")}) {
    ExpectRefused("r", mutation, Code::kNotFound, "stranger");
  }
  EXPECT_STATUS(
      table.ReadModifyWrite("r", RowUpdate().Append("f", "q", "v").Append("stranger", "q", "v")),
      kNotFound, "stranger");
  for (const Filter& filter :
       {Filter::Family("stranger"), Filter::Column("stranger", "q"),
        Filter::Condition({}, {}, Filter::ColumnRange("stranger", ByteRange::All()))}) {
    EXPECT_STATUS(table.ReadRow("absent", {filter}), kNotFound, "stranger");
    EXPECT_STATUS(ScanError(RowSet(), {filter}), kNotFound, "stranger");
    EXPECT_STATUS(table.CheckAndMutate("r", filter, {Good(), Good()}), kNotFound, "stranger");
  }
  for (const SchemaChange& change :
       {SchemaChange().DropFamily("f").DropFamily("stranger"),
        SchemaChange().SetGcRule("stranger", {}), SchemaChange().SetStorage("stranger", {})}) {
    EXPECT_STATUS(table.Alter(change), kNotFound, "stranger");
  }
}

TEST_F(BadInputTest, AMessageEscapesBytesThatCouldSteerATerminal) {
  const std::string name = "\x1b[2J\n";
  for (const absl::Status& status :
       {table.Apply("r", Mutation().Set(name, "q", "v")), database.OpenTable(name).status(),
        database.CreateTable(name, {}).status(), table.Alter(SchemaChange().AddFamily({name})),
        Filter::ValueRegex("(" + name).status(), Filter::Label(name).status()}) {
    EXPECT_FALSE(status.ok());
    EXPECT_EQ(status.message().find_first_of("\x1b\n"), std::string::npos) << status;
  }
}

TEST_F(BadInputTest, ABadTime) {
  ExpectRefused("r", Good().Set("f", "q", "v", At(-1)), Code::kInvalidArgument, "negative");
  ExpectRefused("r", Good().Set("f", "q", "v", Timestamp::min()), Code::kInvalidArgument,
                "negative");
  ExpectRefused("r", Good().AddToCell("sum", "q", 1, At(-1)), Code::kInvalidArgument, "negative");
  ExpectRefused("r", Good().DeleteColumn("f", "q", {.start = At(-1)}), Code::kInvalidArgument,
                "negative");
  for (const TimeRange& range :
       std::vector<TimeRange>{{At(1), At(1)}, {At(2), At(1)}, {.end = At(0)}}) {
    ExpectRefused("r", Good().DeleteColumn("f", "q", range), Code::kInvalidArgument, "range");
  }
}

TEST_F(BadInputTest, AFineTimeInAMillisecondTable) {
  const TestTable coarse({.families = {{"f"}}, .granularity = Granularity::kMilliseconds});
  for (const Mutation& mutation : {Mutation().Set("f", "q", "v", At(1001)),
                                   Mutation().DeleteColumn("f", "q", {.start = At(1)}),
                                   Mutation().DeleteColumn("f", "q", {.end = At(1999)})}) {
    EXPECT_STATUS(coarse.table.Apply("r", mutation), kInvalidArgument, "millisecond");
  }
  EXPECT_OK(coarse.table.ReadRow("r", {Filter::TimestampRange({.end = At(1)})}).status());
  EXPECT_EQ(coarse.Contents(), "");
}

TEST_F(BadInputTest, TheWrongKindOfFamily) {
  ExpectRefused("r", Good().Set("sum", "q", EncodeInt64(1)), Code::kInvalidArgument, "aggregate");
  ExpectRefused("r", Good().AddToCell("f", "q", 1, At(0)), Code::kInvalidArgument, "aggregate");
  ExpectRefused("r", Good().MergeToCell("f", "q", EncodeInt64(1), At(0)), Code::kInvalidArgument,
                "aggregate");
  ExpectRefused("r", Good().MergeToCell("sum", "q", "1", At(0)), Code::kInvalidArgument, "8");
  EXPECT_STATUS(table.Increment("r", "sum", "q", 1), kInvalidArgument, "aggregate");
}

TEST_F(BadInputTest, IncrementingTextExplainsTheEncoding) {
  EXPECT_STATUS(table.Increment("r", "f", "text", 1), kFailedPrecondition, "big-endian");
  EXPECT_STATUS(
      table.ReadModifyWrite("r", RowUpdate().Increment("f", "n", 1).Increment("f", "text", 1)),
      kFailedPrecondition, "text");
}

TEST_F(BadInputTest, ABackwardRange) {
  const RowRange backward = RowRange::Closed("z", "a");
  EXPECT_EQ(table.DropRows(backward), backward.status());
  EXPECT_EQ(ScanError(RowSet(RowRange::All()).AddRange(backward)), backward.status());
}

TEST_F(BadInputTest, AMalformedFilter) {
  const Filter bad = Filter::ValueRegex("(");
  EXPECT_EQ(table.ReadRow("absent", {bad}).status(), bad.status());
  EXPECT_EQ(ScanError(RowSet(), {bad}), bad.status());
  EXPECT_EQ(table.CheckAndMutate("r", bad, {Good(), Good()}).status(), bad.status());
}

TEST_F(BadInputTest, ABadTableName) {
  for (const char* name : {"", "-a", ".a", "a/b", "a b", "caf\xc3\xa9"}) {
    EXPECT_STATUS(database.CreateTable(name, {}), kInvalidArgument, "name");
    EXPECT_STATUS(database.EnsureTable(name, {}), kInvalidArgument, "name");
  }
  EXPECT_STATUS(database.CreateTable("t", {}), kAlreadyExists, "t");
  EXPECT_STATUS(database.OpenTable("absent"), kNotFound, "absent");
  EXPECT_STATUS(database.DropTable("absent"), kNotFound, "absent");
}

TEST_F(BadInputTest, ABadFamily) {
  ExpectRefused({""}, "name");
  ExpectRefused({"a:b"}, "a:b");
  ExpectRefused({.name = "h", .storage = {"a/b"}}, "a/b");
  ExpectRefused({.name = "h", .aggregation = std::bit_cast<Aggregation>(kNoEnumerator)},
                "aggregation");
  ExpectRefused({.name = "h", .storage = {"", std::bit_cast<Compression>(kNoEnumerator)}},
                "compression");
  EXPECT_STATUS(table.Alter(SchemaChange().AddFamily({"h"}).AddFamily({"sum"})), kAlreadyExists,
                "sum");
  EXPECT_STATUS(database.CreateTable("new", {.families = {{"twin"}, {"twin"}}}), kInvalidArgument,
                "twin");
}

TEST_F(BadInputTest, ABadRule) {
  ExpectRefused({"h", GcRule::MaxVersions(0)}, "ersions");
  ExpectRefused({"h", GcRule::MaxAge(999us)}, "1 ms");
  ExpectRefused({"h", GcRule::Union({})}, "rule");
  ExpectRefused({"h", GcRule::Union({{}, GcRule::Intersection({})})}, "rule");
  EXPECT_STATUS(table.Alter(SchemaChange().SetGcRule("f", GcRule::MaxVersions(-1))),
                kInvalidArgument, "ersions");
}

TEST_F(BadInputTest, ABadOption) {
  EXPECT_STATUS(database.CreateTable("new", {.tablet_bytes = 0}), kInvalidArgument, "tablet_bytes");
  EXPECT_STATUS(
      database.CreateTable("new", {.granularity = std::bit_cast<Granularity>(kNoEnumerator)}),
      kInvalidArgument, "granularity");
  EXPECT_STATUS(table.SampleRowKeys({.spacing_bytes = 0}), kInvalidArgument, "spacing_bytes");
}

}  // namespace
}  // namespace widetable::test
