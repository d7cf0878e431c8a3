// The schema that an export carries, and what an import makes of it.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/fake_clock.h"
#include "support/random.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "widetable/export.h"
#include "widetable/import.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

std::string ExportText(const Table& table, FileFormat format) {
  Exporter exporter(Must(table.GetSchema()), format);
  std::string text;
  for (const absl::StatusOr<Row>& row : table.ReadRows(RowRange::All(), {.piece_bytes = 200})) {
    text += exporter.Add(Must(row));
  }
  return text + exporter.Finish();
}

ImportReport ImportText(const Table& table, const std::string& text,
                        ImportOptions options = {.create_families = true}) {
  std::istringstream input(text);
  absl::StatusOr<Importer> importer = Importer::Open(input, std::move(options));
  if (!importer.ok()) return {.status = importer.status()};
  return (*std::move(importer)).Run(table);
}

// Creates the table `name` from an export, and fills it.
Table RestoreText(const Database& database, std::string_view name, const std::string& text) {
  std::istringstream input(text);
  Importer importer = Must(Importer::Open(input, {}));
  Table table = Must(database.CreateTable(name, importer.schema().value_or(TableSchema())));
  Must(std::move(importer).Run(table).status);
  return table;
}

TableSchema SchemaWithEverything() {
  GcRule deepest = GcRule::MaxVersions(7);
  for (std::size_t i = 1; i < kMaxGcRuleParts; ++i) deepest = GcRule::Intersection({deepest});
  const GcRule mixed =
      GcRule::Union({GcRule::MaxVersions(2), GcRule::Never(),
                     GcRule::Intersection({GcRule::MaxAge(std::chrono::microseconds(1001)),
                                           GcRule::MaxVersions(1)})});
  return {
      .families = {{.name = "deep", .gc = deepest},
                   {.name = "max", .aggregation = Aggregation::kMax},
                   {.name = "min", .aggregation = Aggregation::kMin},
                   {.name = "mixed", .gc = mixed, .storage = {"cold", Compression::kNone}},
                   {.name = "sum", .gc = GcRule::MaxVersions(3), .aggregation = Aggregation::kSum},
                   {.name = "unique", .aggregation = Aggregation::kDistinctCount}},
      .granularity = Granularity::kMilliseconds,
      .split_keys = {std::string("\0\"\\x41", 6), "m,\n", "\xff"},
      .change_stream = ChangeStream{.retention = std::chrono::microseconds(123'456)},
      .tablet_bytes = 1 << 20,
      .tablet_rows_per_second = 77};
}

class ExportSchemaTest : public testing::TestWithParam<FileFormat> {
 protected:
  TestTable source{SchemaWithEverything()};
};

INSTANTIATE_TEST_SUITE_P(Formats, ExportSchemaTest,
                         testing::Values(FileFormat::kJsonLines, FileFormat::kCsv));

TEST_P(ExportSchemaTest, ATableWithoutRowsComesBack) {
  const Table copy = RestoreText(source.database, "copy", ExportText(source.table, GetParam()));
  EXPECT_EQ(Must(copy.GetSchema()), SchemaWithEverything());
  EXPECT_EQ(RowsText(copy.ReadRows(RowRange::All())), "");
}

TEST_P(ExportSchemaTest, AggregatesComeBackWithTheirValues) {
  using Limits = std::numeric_limits<std::int64_t>;
  Random random(1);
  for (int i = 0; i < 500; ++i) {
    const auto input = random.Pick<std::int64_t>(
        {0, -1, Limits::min(), Limits::max(), Must(DecodeInt64("        ")),
         Must(DecodeInt64("'=1,\"\r\n ")), static_cast<std::int64_t>(random.Bits())});
    const char* family = random.Pick({"sum", "min", "max", "unique"});
    const Timestamp time = At(1000 * random.Between(0, 4));
    Must(source.table.Apply(NumberedKey(i % 40), Mutation().AddToCell(family, "n", input, time)));
  }
  const std::string text = ExportText(source.table, GetParam());
  const Table copy = RestoreText(source.database, "copy", text);
  EXPECT_EQ(Must(copy.GetSchema()), SchemaWithEverything());
  EXPECT_EQ(RowsText(copy.ReadRows(RowRange::All())), source.Contents());
  EXPECT_OK(ImportText(copy, text).status);
  EXPECT_EQ(RowsText(copy.ReadRows(RowRange::All())), source.Contents());
}

TEST_P(ExportSchemaTest, ADistinctCountTakesOnlySketches) {
  const TestTable other({.families = {{"unique"}}});
  Must(other.table.Apply("k", Mutation().Set("unique", "q", "8 bytes.", At(0))));
  EXPECT_STATUS(ImportText(source.table, ExportText(other.table, GetParam())).status,
                kInvalidArgument, "not an HLL++ sketch");
  EXPECT_EQ(source.Contents(), "");
}

TEST_P(ExportSchemaTest, ATableGainsTheFamiliesThatItLacksAndKeepsItsOwn) {
  Must(source.table.Apply("k", Mutation().Set("mixed", "q", "v", At(0))));
  const std::string text = ExportText(source.table, GetParam());
  const TestTable target({.families = {{"mixed"}}});
  EXPECT_OK(ImportText(target.table, text, {}).status);
  EXPECT_EQ(Must(target.table.GetSchema()).families.size(), 1);

  std::string notes;
  const ImportOptions options = {
      .create_families = true, .file = {.on_note = [&](std::string_view note) { notes += note; }}};
  EXPECT_OK(ImportText(target.table, text, options).status);
  std::vector<Family> expected = SchemaWithEverything().families;
  expected[3] = {"mixed"};
  EXPECT_EQ(Must(target.table.GetSchema()).families, expected);
  EXPECT_THAT(notes, testing::HasSubstr("\"mixed\" keeps its own"));
}

TEST_P(ExportSchemaTest, JoinedFilesBringEachSchemaUnlessTheyDisagree) {
  const TestTable other({.families = {{.name = "other", .gc = GcRule::MaxVersions(4)}}});
  const std::string joined =
      ExportText(other.table, GetParam()) + ExportText(source.table, GetParam());
  const TestTable target{TableSchema()};
  const ImportReport report = ImportText(target.table, joined);
  EXPECT_OK(report.status);
  EXPECT_EQ(report.lines_read, 0);
  EXPECT_EQ(Must(target.table.GetSchema()).families.size(), 7);

  const TestTable plain({.families = {{"sum"}}});
  const TestTable refusing{TableSchema()};
  EXPECT_STATUS(ImportText(refusing.table, ExportText(plain.table, GetParam()) + joined).status,
                kFailedPrecondition, "\"sum\" another GC policy or type");
}

TEST(ExportFormatTest, TheSchemaRidesOnTheFirstRecord) {
  const TestTable source({.families = {{.name = "f", .gc = GcRule::MaxVersions(1)}}});
  for (const char* key : {"a", "b"})
    Must(source.table.Apply(key, Mutation().Set("f", "q", "v", At(0))));
  const std::string cells = R"("cells":[{"family":"f","qualifier":"q","timestamp":0,"value":"v"}])";
  const std::string schema = R"({"families":[{"name":"f","gc_rule":{"max_versions":1},)"
                             R"("type":"bytes","compression":"zstd","locality_group":""}]})";
  EXPECT_EQ(ExportText(source.table, FileFormat::kJsonLines),
            absl::StrCat(R"({"key":"a",)", cells, R"(,"schema":)", schema, "}\n", R"({"key":"b",)",
                         cells, "}\n"));
  EXPECT_EQ(
      ExportText(source.table, FileFormat::kCsv),
      absl::StrCat("key,family,qualifier,timestamp,value,schema\n", "a,f,q,1970-01-01T00:00:00Z,v,",
                   CsvField(schema), "\n", "b,f,q,1970-01-01T00:00:00Z,v,\n"));
}

TEST(ExportFormatTest, AFileWithoutASchemaStillImports) {
  for (const char* text :
       {"key,family,qualifier,timestamp,value\na,f,q,1970-01-01T00:00:00Z,v\n",
        "key,family,qualifier,timestamp,value,schema\na,f,q,1970-01-01T00:00:00Z,v\n",
        R"({"key":"a","cells":[{"family":"f","qualifier":"q","timestamp":0,"value":"v"}]})"}) {
    const TestTable target{TableSchema()};
    EXPECT_OK(ImportText(target.table, text).status);
    EXPECT_EQ(target.Contents(), "a{f:q@0=v}");
  }
}

TEST(ExportFormatTest, ASchemaThatCannotBeKeptIsRefusedBeforeAnyLine) {
  for (const char* schema :
       {"7", R"({"families":{}})", R"({"families":[{}]})", R"({"families":[{"name":"a b"}]})",
        R"({"families":[{"name":"f","type":"hll"}]})",
        R"({"families":[{"name":"f","gc_rule":{"max_bytes":1}}]})",
        R"({"families":[{"name":"f","gc_rule":{"max_versions":4294967297}}]})",
        R"({"families":[{"name":"f","gc_rule":{"max_versions":1,"max_age_micros":1000}}]})",
        R"({"families":[],"granularity":"seconds"})", R"({"families":[],"split_keys":["a"]})"}) {
    for (const std::string& text :
         {absl::StrCat("\n", R"({"cells":[],"schema":)", schema, "}"),
          absl::StrCat("key,family,qualifier,timestamp,value,schema\n,,,,,", CsvField(schema))}) {
      std::istringstream input(text);
      EXPECT_STATUS(Importer::Open(input, {}), kInvalidArgument, "line 2: its schema") << text;
    }
  }
}

}  // namespace
}  // namespace widetable::test
