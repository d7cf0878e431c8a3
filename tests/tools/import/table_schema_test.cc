// Imports into a table that has a key format or types.

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/import/loading.h"
#include "widetable/encoding.h"
#include "widetable/export.h"
#include "widetable/text.h"

namespace widetable::test {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;

// As Outcome, for a table with the key format "k#{id}", which is also the default.
std::string WithStoredKey(const std::string& text, ImportOptions options = {}) {
  options.default_key_format = Must(KeyFormat::Compile("k#{id}"));
  return Outcome(text, std::move(options), {.families = {{"f"}}, .key_format = "k#{id}"});
}

TEST(ImportStoredKey, BuildsTheKeysOfAFileThatHasNone) {
  for (const char* text : {"id\na\n", "Title\nID;x\na;\n", ",id\n0,a\n", R"({"id":"a"})"}) {
    EXPECT_THAT(WithStoredKey(text),
                AllOf(HasSubstr("table's key format"), EndsWith("] k#a/id=a ")))
        << text;
  }
  EXPECT_THAT(WithStoredKey(R"({"id":"a","cells":[]})"), EndsWith("] k#a/cells=[] k#a/id=a "));
  EXPECT_THAT(WithStoredKey("a\n", {.file = {.header = {"id"}}}), EndsWith("] k#a/id=a "));
  EXPECT_THAT(WithStoredKey(",id\nk#b,a\n", {.fields = {"id"}}), EndsWith("] k#a/id=a "));
  EXPECT_THAT(WithStoredKey(",id\nFiat,a\n"), HasSubstr("has no name"));
  EXPECT_THAT(WithStoredKey("name\na\n"), HasSubstr("no header has the field \"id\""));
}

TEST(ImportStoredKey, LeavesAFileItsOwnKeys) {
  for (const char* text :
       {"key,family,qualifier,timestamp,value\nk#b,f,id,,a\n", ",f\n,id\nk#b,a\n", ",id\nk#b,a\n",
        R"({"key":"k#b","cells":[{"family":"f","qualifier":"id","value":"a"}]})"}) {
    EXPECT_EQ(WithStoredKey(text), "k#b/id=a ") << text;
  }
  EXPECT_EQ(WithStoredKey(""), "");
  EXPECT_THAT(WithStoredKey(",n\nk#a,1\nb,2\n"),
              AllOf(HasSubstr("[line 3 has the key \"b\", which does not fit"),
                    EndsWith("] b/n=2 k#a/n=1 ")));
}

TEST(ImportStoredKey, RefusesAnotherKeyFormat) {
  EXPECT_EQ(WithStoredKey("id\na\n", KeyedBy("k#{id}")), "k#a/id=a ");
  EXPECT_THAT(WithStoredKey("id\na\n", KeyedBy("{id}")),
              HasSubstr("FAILED_PRECONDITION: the table's key format is \"k#{id}\""));
}

// The notes, and then the error or the value of the column "v" in the row "a", which has this type.
std::string AsType(ValueType type, const std::string& text, ImportOptions options = KeyedBy("{id}"),
                   bool noted = false) {
  std::string notes;
  options.file.on_note = [&notes](std::string_view note) { notes.append(note).append("; "); };
  const TestTable test({.families = {{"f"}}, .types = {{"f", "v", type, noted}}});
  const ImportReport report = Load(test.table, text, std::move(options));
  if (!report.status.ok()) return std::string(report.status.message());
  const Row row = Must(test.table.ReadRow("a"));
  const std::string bytes(row.cells().back().value());
  return notes + FormatValue(type, bytes).value_or("bytes " + bytes);
}

TEST(ImportTypes, StoresTextAsTheColumnsTypeOrNamesTheLineAndTheColumn) {
  const struct {
    ValueType type;
    const char* text;
    const char* stored;
    const char* bad;
  } cases[] = {
      {ValueType::kInt64, "12345678", "12345678", "1234.567"},
      {ValueType::kInt64, "-7.0", "-7", "9223372036854775808"},
      {ValueType::kDouble, "1.250000", "1.25", "1,250.00"},
      {ValueType::kTime, "2013-01-02 03:04+01", "2013-01-02T02:04:00Z", "20130102"},
      {ValueType::kFloats, "[1, 0.5]", "[1,0.5]", "[1, 1e99]"},
      {ValueType::kNumber, "1.50", "1.50", "02134"},
  };
  for (const auto& [type, text, stored, bad] : cases) {
    for (const auto& [before, after] :
         {std::pair("id;v\na;", ""), std::pair("\n{\"id\":\"a\",\"v\":\"", "\"}")}) {
      EXPECT_EQ(AsType(type, absl::StrCat(before, text, after)), stored);
      EXPECT_THAT(AsType(type, absl::StrCat(before, bad, after)),
                  AllOf(HasSubstr("line 2: "), HasSubstr("\"v\" has the type")));
    }
    EXPECT_EQ(AsType(type, absl::StrCat(";f\n;v\na;", text), {}), stored);
  }
  EXPECT_EQ(AsType(ValueType::kFloats, R"({"id":"a","v":[1,-2.5]})"), "[1,-2.5]");
}

TEST(ImportTypes, ReadsATimeAsStrictlyAsATimestamp) {
  ImportOptions options = KeyedBy("{id}");
  options.times = {.zone = "Europe/Paris"};
  const std::string twice = "id,v\na,2022-10-30 02:30\n";
  EXPECT_THAT(AsType(ValueType::kTime, twice, options), HasSubstr("comes twice"));
  options.file.clock_change = ClockChange::kAfter;
  EXPECT_EQ(AsType(ValueType::kTime, twice, options), "2022-10-30T01:30:00Z");
  options.times = {.format = "unix-ms"};
  EXPECT_THAT(AsType(ValueType::kTime, "id,v\na,1700000000\n", options),
              HasSubstr("falls in 1970"));
}

TEST(ImportTypes, ANotedTypeRefusesNothing) {
  for (const ValueType type : {ValueType::kInt64, ValueType::kDouble, ValueType::kTime,
                               ValueType::kFloats, ValueType::kNumber}) {
    EXPECT_THAT(AsType(type, "id,v\na,n/a\n", KeyedBy("{id}"), /*noted=*/true),
                EndsWith("only noted, so such values are stored as they are; bytes n/a"));
  }
  EXPECT_EQ(AsType(ValueType::kInt64, "id,v\na,7\n", KeyedBy("{id}"), /*noted=*/true), "7");
}

TEST(ImportTypes, DoesNotTakeAnExportsBytesForAnotherType) {
  const auto exported = [](ValueType type, const std::string& bytes) {
    const TestTable from({.families = {{"f"}}, .types = {{"f", "v", type}}});
    Must(from.table.Apply("a", Mutation().Set("f", "v", bytes)));
    Exporter exporter(Must(from.table.GetSchema()), FileFormat::kJsonLines);
    const std::string text = exporter.Add(Must(from.table.ReadRow("a")));
    return text + exporter.Finish();
  };
  EXPECT_EQ(AsType(ValueType::kInt64, exported(ValueType::kInt64, EncodeInt64(7)), {}), "7");
  EXPECT_EQ(AsType(ValueType::kInt64, exported(ValueType::kBytes, EncodeInt64(7)), {}), "7");
  EXPECT_THAT(AsType(ValueType::kInt64, exported(ValueType::kDouble, EncodeDouble(7)), {}),
              HasSubstr("the export gives it the type double"));
  EXPECT_THAT(AsType(ValueType::kInt64, exported(ValueType::kBytes, "12345678"), {}),
              HasSubstr("is a number in text"));
}

}  // namespace
}  // namespace widetable::test
