// How lines become fields, where a file could be misread.

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/import/loading.h"

namespace widetable::test {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;

TEST(ImportFields, DoubtsQuotesThatJoinWholeLines) {
  const std::string tabs = "id\tv\n1\t\"Go\n2\tx\n3\t7\"\n";
  EXPECT_THAT(Outcome(tabs), AllOf(HasSubstr("line 2: it has a quote that closes on line 4"),
                                   HasSubstr("--no-quotes")));
  EXPECT_EQ(Outcome(tabs, KeyedBy("{id}", {.quotes = false})),
            "1/id=1 1/v=\"Go 2/id=2 2/v=x 3/id=3 3/v=7\" ");
  EXPECT_EQ(Outcome(tabs, KeyedBy("{id}", {.multiline = true})), "1/id=1 1/v=Go\n2\tx\n3\t7 ");
  ImportOptions skipping = KeyedBy("{id}");
  skipping.on_bad_line = [](const absl::Status&) {};
  EXPECT_EQ(Outcome(tabs, skipping), "2/id=2 2/v=x 3/id=3 3/v=7\" ");

  EXPECT_EQ(Outcome("id\tv\n1\t\"a\nb\"\n"), "1/id=1 1/v=a\nb ");
  EXPECT_THAT(Outcome("id,v\n1,\"a\nb, c\"\n"),
              AllOf(HasSubstr("[line 2 has a quote that closes"), EndsWith("1/v=a\nb, c ")));
}

TEST(ImportFields, ReadsFilesThatWereJoinedWithTheirByteOrderMarks) {
  const std::string mark = "\xef\xbb\xbf";
  EXPECT_THAT(Outcome(mark + "id,n\r\nx,1\r\n" + mark + "\"id\",n\r\ny,2\r\n"),
              EndsWith("] x/id=x x/n=1 y/id=y y/n=2 "));
  EXPECT_EQ(Outcome(mark + "{\"id\":1}\n" + mark + "{\"id\":2}\n"), "1/id=1 2/id=2 ");
  EXPECT_EQ(Outcome("id,n\nx,\"1\n" + mark + "\"\n"), "x/id=x x/n=1\n" + mark + " ");
}

TEST(ImportFields, StopsAtAHeaderWithAnotherOrder) {
  ImportOptions options = KeyedBy("{id}");
  options.on_bad_line = [](const absl::Status&) {};
  EXPECT_THAT(Outcome("id,n\nx,1\nn,id\n2,y\n", options),
              HasSubstr("line 3 has the header's names in another order"));
  EXPECT_EQ(Outcome("id,n\nn,1\n"), "n/id=n n/n=1 ");
}

TEST(ImportFields, TellsOfSpacesInAKey) {
  const std::string text = "id;n\nx  ;1\n";
  EXPECT_THAT(Outcome(text), AllOf(HasSubstr("[line 2 has spaces around"), HasSubstr("--trim")));
  EXPECT_EQ(Outcome(text, KeyedBy("{id}", {.trim = true})), "x/id=x x/n=1 ");
  EXPECT_THAT(Outcome(text, KeyedBy("{id}", {.trim = false})), EndsWith("/n=1 "));
  EXPECT_EQ(Outcome("id;n\nx;1 \n"), "x/id=x x/n=1  ");
}

TEST(ImportFields, PassesOverRowNumbersButNotRowNames) {
  EXPECT_THAT(Outcome("\"\",id\n\"1\",x\n\"2\",y\n"),
              AllOf(HasSubstr("[line 2 begins with a row number"), EndsWith("] x/id=x y/id=y ")));
  EXPECT_THAT(Outcome(",id\nFiat,x\n"), HasSubstr("has no name"));
  EXPECT_EQ(Outcome(",id\nFiat,x\n", KeyedBy("{id}", {.skip_lines = 1, .header = {"car", "id"}})),
            "x/car=Fiat x/id=x ");
}

TEST(ImportFields, TakesAHeaderFromTheOptions) {
  const ImportOptions options = KeyedBy("{id}", {.header = {"id", "n"}});
  EXPECT_THAT(Outcome("x,1\n"), HasSubstr("--header if the file has none"));
  EXPECT_EQ(Outcome("x,1\ny,2\n", options), "x/id=x x/n=1 y/id=y y/n=2 ");
  EXPECT_EQ(Outcome("x\t1,2,3\n", options), "x/id=x x/n=1,2,3 ");
  EXPECT_THAT(Outcome("x;1,5\n", options), HasSubstr("choose one with --delimiter"));
  EXPECT_THAT(Outcome("x;1;2\n", options),
              HasSubstr("line 1: it has 3 fields, and --header has 2"));
  EXPECT_THAT(Outcome("x\n", KeyedBy("{id}", {.header = {"n"}})), HasSubstr("--header must have"));
}

TEST(ImportFields, ReachesIntoNestedJson) {
  const std::string line = R"({"User":{"id":7,"at":{"z":[1, {"a":[],"b":"["}]}}})";
  ImportOptions options = KeyedBy("{User.id}");
  EXPECT_EQ(Outcome(line, options),
            R"(7/User={"id":7,"at":{"z":[1,{"a":[],"b":"["}]}} 7/User.id=7 )");
  options.fields = {"User.at.z"};
  EXPECT_EQ(Outcome(line, options), R"(7/User.at.z=[1,{"a":[],"b":"["}] )");
  EXPECT_THAT(Outcome(line, KeyedBy("{user.id}")), EndsWith(" 7/user.id=7 "));
  EXPECT_THAT(Outcome(line, KeyedBy("{User.name}")), HasSubstr("no field \"User.name\""));
  EXPECT_EQ(Outcome(R"({"a":{"b":1},"a.b":2})", KeyedBy("{a.b}")), R"(2/a={"b":1} 2/a.b=2 )");
  EXPECT_THAT(Outcome(R"({"a":{"b":1,"b":2}})", KeyedBy("{a.b}")), HasSubstr("two fields"));
}

TEST(ImportFields, FailsIfNoLineHasAChosenColumn) {
  const std::string text = "{\"id\":1}\n{\"id\":2,\"price\":3}\n";
  ImportOptions options = KeyedBy("{id}");
  options.fields = {"price"};
  EXPECT_EQ(Outcome(text, options), "2/price=3 ");
  options.fields = {"id", "prise"};
  EXPECT_THAT(Outcome(text, options), HasSubstr("NOT_FOUND: no line has the field \"prise\""));
}

std::string NumericColumns(const std::string& text, const ImportOptions& options) {
  std::string names;
  const ImportReport report = Load(TestTable().table, text, options);
  for (const ColumnType& column : report.types) {
    if (column.type == ValueType::kNumber) names += column.family + ":" + *column.qualifier + " ";
  }
  return names;
}

TEST(ImportFields, FindsTheColumnsThatHoldOnlyNumbers) {
  const auto with = [](const std::string& value) {
    return NumericColumns("id;n;none\na;1;\nb;;\nc;" + value + ";\nd;2;\n", KeyedBy("{id}"));
  };
  for (const char* number : {"0", "-0", "-8", "0.50", "1e9", "-1.5E-3", "2e+07"}) {
    EXPECT_EQ(with(number), "f:n ") << number;
  }
  for (const char* text : {"02134", "+1", "1,5", "NaN", "-", "1.", ".5", "1e", " 1", "0x1", "1 "}) {
    EXPECT_EQ(with(text), "") << text;
  }
  EXPECT_EQ(NumericColumns("{\"id\":1,\"b\":2}\n{\"id\":2,\"a\":3,\"b\":null,\"c\":true}\n",
                           KeyedBy("{id}")),
            "f:a f:b f:id ");
  EXPECT_EQ(NumericColumns(",f,g\n,a,a\nr,x,1\n", {}), "g:a ");
  EXPECT_EQ(NumericColumns("id,n\n1,1\n2\n", KeyedBy("{id}")), "");
}

TEST(ImportFields, LosesNoLineBetweenStrayQuotesInDifferentColumns) {
  const std::string text = "id,a,b\n1,\"x,\n2,y,\n3,,7\"\n";
  ImportOptions options = KeyedBy("{id}", {.ragged = true});
  EXPECT_THAT(Outcome(text, options), HasSubstr("line 2: it has a quote that closes on line 4"));
  options = KeyedBy("{id}");
  options.on_bad_line = [](const absl::Status&) {};
  EXPECT_EQ(Outcome(text, options), "2/a=y 2/id=2 3/b=7\" 3/id=3 ");
  EXPECT_THAT(Outcome("id,a,b\n1,\"x\ny\"\n"), HasSubstr("line 2: it goes on in quotes to line 3"));
}

// Each line leaves a quote open, whether or not it begins inside one. To follow each to the end of
// the file would take hours.
TEST(ImportFields, RejectsManyUnclosedQuotesInOnePass) {
  constexpr int kLines = 200'000;
  std::string text = "id,v\n";
  for (int i = 0; i < kLines; ++i) text += "5\",\"x\n";
  ImportOptions options = KeyedBy("{id}");
  options.on_bad_line = [](const absl::Status&) {};
  const ImportReport report = Load(TestTable().table, text + "a,1\n", options);
  EXPECT_EQ(report.lines_rejected, kLines);
  EXPECT_EQ(report.lines_imported, 1);
  EXPECT_EQ(Outcome("id,v\na,\"x\nb,\"y\nz\"\n", options), "b/id=b b/v=y\nz ");
}

}  // namespace
}  // namespace widetable::test
