// Lines that share a key, and perhaps a time.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "support/fake_clock.h"
#include "support/random.h"
#include "tools/import/loading.h"
#include "tools/import/record.h"
#include "tools/import/repeat_counter.h"

namespace widetable::test {
namespace {

TEST(ImportRepeats, KeepsEveryLineInATableThatCountsMilliseconds) {
  std::string text = "id,n\n";
  std::string expected;
  for (int i = 0; i < 50; ++i) {
    absl::StrAppend(&text, "a,", i, "\n");
    expected.insert(0, absl::StrCat("a/n=", i, " "));
  }
  for (const bool ingest : {false, true}) {
    const TestTable test({.families = {{"f"}}, .granularity = Granularity::kMilliseconds});
    ImportOptions options = KeyedBy("{id}");
    options.fields = {"n"};
    options.ingest = ingest;
    EXPECT_OK(Load(test.table, text, options).status);
    EXPECT_EQ(ValuesIn(test.table), expected);
    EXPECT_LT(Must(test.table.ReadRow("a")).cells().front().timestamp(), Now());
  }
}

TEST(ImportRepeats, FailsOnlyIfADifferentValueIsLost) {
  // Another time, the same line again, and another column.
  std::string text =
      "id,at,x,y\na,2024-01-01,1,\na,2024-01-02,2,\na,2024-01-01,1,\na,2024-01-01,,3\n";
  ImportReport report = Load(TestTable().table, text, ById());
  EXPECT_OK(report.status);
  EXPECT_EQ(report.repeated_keys, 3);
  EXPECT_EQ(report.values_lost, 0);

  text += "a,2024-01-01,4,5\n";
  report = Load(TestTable().table, text, ById());
  EXPECT_STATUS(report.status, kAlreadyExists, "line 6 has the key and the time of line 2");
  EXPECT_TRUE(report.finished);
  EXPECT_EQ(report.values_lost, 2);

  ImportOptions options = ById();
  options.allow_repeats = true;
  options.fields = {"x"};
  const TestTable test;
  report = Load(test.table, text, options);
  EXPECT_OK(report.status);
  EXPECT_EQ(report.values_lost, 1);
  EXPECT_EQ(ValuesIn(test.table), "a/x=2 a/x=4 ");
}

TEST(RepeatCounter, CountsBeyondItsMemory) {
  Random random(3);
  internal::RepeatCounter counter(100);
  std::set<std::string> keys;
  std::map<std::tuple<std::string, Timestamp, std::string>, std::string> table;
  internal::Repeats expected;
  for (std::uint64_t line = 1; line <= 5000; ++line) {
    internal::Record record;
    record.key = std::to_string(random.Below(1000));
    if (!keys.insert(record.key).second) ++expected.keys;
    const Timestamp time = At(static_cast<std::int64_t>(random.Below(3)));
    for (const char* qualifier : {"a", "b", "c"}) {
      if (random.OneIn(2)) continue;
      const char* value = random.OneIn(4) ? "x" : "y";
      record.cells.push_back({.qualifier = qualifier, .value = value, .timestamp = time});
      const std::string old = std::exchange(table[{record.key, time, qualifier}], value);
      if (!old.empty() && old != value && expected.values_lost++ == 0) {
        expected.replacing_line = line;
      }
    }
    Must(record.cells.empty() ? counter.Add(record.key) : counter.AddTimed(record, line));
  }
  const internal::Repeats counted = Must(std::move(counter).Count());
  EXPECT_EQ(counted.keys, expected.keys);
  EXPECT_EQ(counted.values_lost, expected.values_lost);
  EXPECT_EQ(counted.replacing_line, expected.replacing_line);
}

}  // namespace
}  // namespace widetable::test
