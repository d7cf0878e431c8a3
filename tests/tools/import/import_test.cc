#include "widetable/import.h"

#include <cstddef>
#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/fake_clock.h"
#include "support/random.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "tools/import/csv_header.h"
#include "tools/import/line_reader.h"
#include "tools/import/loading.h"
#include "widetable/byte_range.h"
#include "widetable/export.h"
#include "widetable/key_format.h"
#include "widetable/limits.h"
#include "widetable/mutation.h"
#include "widetable/row.h"
#include "widetable/table.h"
#include "widetable/text.h"
#include "widetable/timestamp.h"

namespace widetable::test {
namespace {

// The table that a file gives, or the error.
std::string TableOf(const std::string& text, ImportOptions options = ById()) {
  const TestTable fresh;
  const ImportReport report = Load(fresh.table, text, std::move(options));
  return report.status.ok() ? fresh.Contents() : std::string(report.status.message());
}

TEST(Import, FilesAsPeopleSaveThemGiveTheSameTable) {
  for (const char* text : {
           "id,at,v\na,1970-01-02,1\nb,1970-01-02,\n",
           "\xef\xbb\xbfid,at,v\r\na,1970-01-02,1\r\nb,1970-01-02,",
           "id,at,v\ra,1970-01-02,1\rb,1970-01-02,\r",
           "sep=;\nid;at;v\na;1970-01-02;1\n;;\nb;1970-01-02;\n",
           "v\tid\tat\n1\ta\t1970-01-02\n\tb\t1970-01-02\n",
           "A title, with a "
           "comma\n\n\"id\",\"at\",\"v\"\n\n\"a\",1970-01-02,\"1\"\nb,1970-01-02,\"\"\n\n",
           "ID, At, V\na, 1970-01-02, 1\nb, 1970-01-02, \n",
           "id,at,v,\na,1970-01-02,1,\nid,at,v,\nb,1970-01-02,,\n",
           R"({"id":"a","at":"1970-01-02","v":1})"
           "\n\n"
           R"({"at":"1970-01-02","id":"b","v":null})",
       }) {
    EXPECT_EQ(TableOf(text),
              "a{f:at@86400000000=1970-01-02 f:id@86400000000=a f:v@86400000000=1} "
              "b{f:at@86400000000=1970-01-02 f:id@86400000000=b}")
        << text;
  }
}

TEST(Import, KeepsAFieldsBytes) {
  ImportOptions options = ById();
  options.fields = {"v"};
  EXPECT_EQ(
      TableOf(
          "id,at,v\na,1970-01-01,\"x,\"\"\r\n\ny\"\nb,1970-01-01, 007 \nc,1970-01-01,5\" disk\n",
          options),
      absl::StrCat("a{f:v@0=", Escape("x,\"\r\n\ny"),
                   "} b{f:v@0= 007 } c{f:v@0=", Escape("5\" disk"), "}"));
  EXPECT_EQ(TableOf(R"({"id":1,"at":"1970-01-01","v":[1.50, true]})", options),
            "1{f:v@0=[1.50,true]}");
}

TEST(Import, ReadsAnIntegerOnlyWhereItIsNotInDoubt) {
  const ImportOptions options = {.key_format = Must(KeyFormat::Compile("{n:int}")),
                                 .family = "f",
                                 .time_field = "at",
                                 .fields = {"n"}};
  EXPECT_EQ(TableOf("n,at\n7.0,1970-01-01\n", options), "0000000000000000007{f:n@0=7.0}");
  EXPECT_TRUE(
      absl::StrContains(TableOf("n,at\n7.000,1970-01-01\n", options), "not a 64-bit integer"));
}

TEST(Import, NamesTheCauseAndTheRemedy) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "no header"},
      {"key,at\n", R"(no header has the field "id": line 1 has "key", "at")"},
      {"x,y\nid,at\n", "--skip-lines 1"},
      {"id,at,v,v\n", "two fields named \"v\""},
      {"id,at,v\na,1970-01-01\n",
       "line 2: it has 2 fields, and the header on line 1 has 3; if the rest are meant to be "
       "empty, pass --ragged"},
      {"id,at\na,1970-01-01,x\n", "must be in quotes"},
      {",id,at\nx,a,1970-01-01\n", "has no name"},
      {"id,at\n\"a,1970-01-01\n", "line 2: a quote is not closed"},
      {"id,at\n,1970-01-01\n", "the key field \"id\": it is empty"},
      {"id,at\na,01/02/2013\n", "--date-order"},
      {"id,at\na,1388491200\n", "--time-format unix"},
      {"id,at\na,1969-12-31\n", "before 1970"},
      {"PK\x03\x04", "workbook"},
      {"[{\"id\":1}]", "JSON array"},
      {"{\"id\":1,\n", "line 1: its JSON is incomplete"},
      {"{\"id\":" + std::string(1000, '['), "nested"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_STATUS(Load(TestTable().table, text, ById()).status, kInvalidArgument, cause);
  }
}

TEST(Import, StopsExactlyAtABadLineOrSkipsIt) {
  std::string text = "id,at\n";
  for (int i = 0; i < 3000; ++i)
    absl::StrAppend(&text, i == 2500 ? "\"" : "", NumberedKey(i % 2900), ",1970-01-01\n");

  const TestTable stopped;
  ImportReport report = Load(stopped.table, text, ById());
  EXPECT_STATUS(report.status, kInvalidArgument, "line 2502");
  EXPECT_EQ(report.lines_imported, 2500);
  EXPECT_EQ(report.last_line, 2501);
  EXPECT_EQ(KeysText(stopped.table.ReadRows(RowRange::StartingAt(NumberedKey(2499)))),
            NumberedKey(2499));

  ImportOptions options = ById();
  options.on_bad_line = [](const absl::Status& fault) {
    EXPECT_STATUS(fault, kInvalidArgument, "line 2502");
  };
  report = Load(TestTable().table, text, options);
  EXPECT_OK(report.status);
  EXPECT_EQ(report.lines_read, 3000);
  EXPECT_EQ(report.lines_rejected, 1);
  EXPECT_EQ(report.lines_imported, 2999);
  EXPECT_EQ(report.repeated_keys, 100);
}

TEST(Import, ReadsTheLayoutOfCbt) {
  const TestTable test;
  ASSERT_OK(Load(test.table, ",f,,g\n,a,b,c\nr,1,2,3\ns,,4,\n").status);
  ASSERT_OK(Load(test.table, ",d\ns,5\n", {.family = "g"}).status);
  std::string cells;
  for (const absl::StatusOr<Row>& row : test.table.ReadRows(RowRange::All())) {
    for (const Cell& cell : row->cells()) {
      cells += absl::StrFormat("%s/%s:%s=%s ", row->key(), cell.family(), cell.qualifier(),
                               cell.value());
    }
  }
  EXPECT_EQ(cells, "r/f:a=1 r/f:b=2 r/g:c=3 s/f:b=4 s/g:d=5 ");
  EXPECT_STATUS(Load(test.table, ",h\n,a\nr,1\n").status, kInvalidArgument, "--create");
}

std::string AwkwardBytes(Random& random) {
  std::string bytes;
  for (std::size_t i = random.Below(5); i > 0; --i) {
    bytes += random.OneIn(4) ? random.Bytes(1)
                             : random.Pick({"a", " ", "\"", ",", "\n", "\r", "\t", "=", "-", "1",
                                            "'", "\\x41", "\\", "é", "\u2028"});
  }
  return bytes;
}

TEST(Export, ImportRestoresEveryByteVersionAndTimestamp) {
  Random random(1);
  const TestTable original;
  for (int i = 0; i < 2000; ++i) {
    const std::string qualifier = AwkwardBytes(random);
    const Timestamp time = At(random.Pick<std::int64_t>({0, 1, 1'388'491'200'000'123, INT64_MAX}));
    const Mutation mutation =
        Mutation().Set("f", qualifier, AwkwardBytes(random), time).AddToCell("sum", "n", i, time);
    const std::string key = AwkwardBytes(random);
    Must(original.table.Apply(key.empty() ? "k" : key, mutation));
  }
  for (const auto write : {RowToJson, RowToCsv}) {
    std::string text(write == RowToCsv ? kCsvHeader : "");
    for (const absl::StatusOr<Row>& row :
         original.table.ReadRows(RowRange::All(), {.piece_bytes = 100}))
      text += write(*row);
    const TestTable copy;
    for (int pass = 0; pass < 2; ++pass) {
      const ImportReport report = Load(copy.table, text);
      ASSERT_OK(report.status);
      EXPECT_EQ(report.repeated_keys, 0);
      EXPECT_TRUE(copy.Contents() == original.Contents());
    }
  }
}

TEST(Export, ImportTakesARowOfMoreCellsThanAMutationMayHave) {
  std::string text = R"({"key":"k","cells":[)";
  for (std::size_t i = 0; i <= kMaxOperations; ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ",", R"({"family":"f","qualifier":")", i,
                    R"(","value":""})");
  }
  const TestTable test;
  ASSERT_OK(Load(test.table, text + "]}").status);
  EXPECT_EQ(Must(test.table.ReadRow("k")).cells().size(), kMaxOperations + 1);
}

// To read such a value would take most of a gigabyte, so this looks only at the limit.
TEST(Export, ImportHasRoomForTheLargestValueOverManyLinesOfCsv) {
  std::istringstream input{std::string(kCsvHeader)};
  internal::LineReader lines(input);
  EXPECT_GE(Must(internal::FindCsvHeader(lines, {})).dialect.max_record_bytes,
            CsvField("\x01").size() * kMaxValueBytes);
}

// Users keep these files, so later versions must go on reading them.
TEST(Export, KeepsItsFormats) {
  const TestTable original;
  Must(original.table.Apply("k\xff", Mutation()
                                         .Set("f", "", "'=\"a\"\r\n\\x41", At(1))
                                         .Set("g", "é", "\x80", At(1'388'491'200'000'000))));
  const std::string json =
      R"({"key_base64":"a/8=","cells":[)"
      R"({"family":"f","qualifier":"","timestamp":1,"value":"'=\"a\"\r\n\\x41"},)"
      R"({"family":"g","qualifier":"é","timestamp":1388491200000000,"value_base64":"gA=="}]})"
      "\n";
  const std::string csv = R"(key,family,qualifier,timestamp,value
k\xff,f,,1970-01-01T00:00:00.000001Z,"''=""a""\x0d
\x5cx41"
k\xff,g,é,2013-12-31T12:00:00Z,\x80
)";
  const Row row = Must(original.table.ReadRow("k\xff"));
  EXPECT_EQ(RowToJson(row), json);
  EXPECT_EQ(std::string(kCsvHeader) + RowToCsv(row), csv);
  for (const std::string& text : {json, csv}) EXPECT_EQ(TableOf(text, {}), original.Contents());
}

TEST(Text, BytesStayText) {
  EXPECT_EQ(EscapeBytes("é\x1b[2J\xff\xc2\x9b a\\x41 "), R"(é\x1b[2J\xff\xc2\x9b a\x5cx41\x20)");
  EXPECT_EQ(CsvField("=1+1"), "'=1+1");
  EXPECT_EQ(CsvField("-1+cmd"), "'-1+cmd");
  EXPECT_EQ(CsvField("-8"), "-8");
  Random random(2);
  for (int i = 0; i < 5000; ++i) {
    const std::string bytes = AwkwardBytes(random);
    ASSERT_EQ(UnescapeBytes(EscapeBytes(bytes)), bytes);
  }
}

TEST(Text, ReadsTimesThatLeaveNoDoubt) {
  const std::pair<std::string_view, TimeOptions> cases[] = {
      {"2013-01-02T17:15:00Z", {.zone = "Asia/Tokyo"}},
      {"2013-01-02 18:15+01:00", {}},
      {"2013/1/2 5:15 PM", {}},
      {"Wed, 02 Jan 2013 17:15:00 GMT", {}},
      {"January 2, 2013 17:15", {}},
      {"2013-01-02 12:15", {.zone = "America/New_York"}},
      {"2013-01-02 22:45", {.zone = "+05:30"}},
      {"02.01.2013 17:15", {.date_order = DateOrder::kDayFirst}},
      {"1/2/2013 17:15", {.date_order = DateOrder::kMonthFirst}},
      {"1357146900000", {.format = "unix-ms"}},
      {"130102 1715", {.format = "%y%m%d %H%M"}}};
  for (const auto& [text, options] : cases)
    EXPECT_EQ(FormatTime(Must(ParseTime(text, options))), "2013-01-02T17:15:00Z") << text;
  for (const char* text :
       {"2013-02-30", "13/01/2013", "01/02/03", "infinite-future", "2013-01-02 17:15 EST", ""}) {
    EXPECT_STATUS(ParseTime(text), kInvalidArgument) << text;
  }
}

}  // namespace
}  // namespace widetable::test
