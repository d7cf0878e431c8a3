#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "support/database_fixture.h"
#include "support/random.h"
#include "support/row_text.h"
#include "support/status_matchers.h"
#include "widetable/widetable.h"

namespace widetable::test {
namespace {

using std::chrono::hours;

constexpr Timestamp kMidnight = std::chrono::sys_days(std::chrono::year(2013) / 12 / 1);

KeyFormat Compiled(std::string_view text) { return Must(KeyFormat::Compile(text)); }

std::vector<std::string> Keys(RowReader rows) {
  std::vector<std::string> keys;
  for (const absl::StatusOr<Row>& row : rows) keys.emplace_back(Must(row).key());
  return keys;
}

struct Layout {
  std::string salted;
  // The same without its salt: it gives the order to expect.
  std::string plain;
};

KeyValue RandomValue(KeyFormat::Type type, Random& random) {
  if (type == KeyFormat::Type::kInt) return random.Between(-6, 6);
  if (type == KeyFormat::Type::kTime) return kMidnight + hours(6 * random.Between(0, 12));
  return std::string(random.Pick({"a", "ab", "abc", "b", "c"}));
}

// A table with random rows of one layout, and what a read of it should return.
class Specimen {
 public:
  Specimen(const Layout& layout, Random& random) : format_(Compiled(layout.salted)) {
    const KeyFormat plain = Compiled(layout.plain);
    for (int i = 0; i < 200; ++i) {
      KeyValues values;
      for (const auto& field : plain.fields()) values[field.name] = RandomValue(field.type, random);
      Must(test_.table.Apply(Must(format_.Build(values)), Mutation().Set("f", "q", "v")));
      rows_[Must(plain.Build(values))] = values;
    }
  }

  const KeyFormat& format() const { return format_; }
  const Table& table() const { return test_.table; }

  std::vector<std::string> Expected(const FieldRange& range, std::size_t bounded_field) const {
    std::vector<std::string> keys;
    for (const auto& [order, values] : rows_) {
      if (!std::ranges::includes(values, range.leading)) continue;
      if (range.start || range.end) {
        const KeyValue& value = values.at(format_.fields()[bounded_field].name);
        if ((range.start && value < *range.start) || (range.end && value >= *range.end)) continue;
      }
      keys.push_back(Must(format_.Build(values)));
    }
    return keys;
  }

 private:
  KeyFormat format_;
  TestTable test_;
  std::map<std::string, KeyValues> rows_;
};

TEST(SaltedRead, GivesTheOrderOfTheKeyWithoutItsSalt) {
  const Layout layouts[] = {
      {"{s}#{t:time:desc}#{n:int}", "{s}#{t:time:desc}#{n:int}"},
      {"{salt(8,n)}#{s}#{t:time:desc}#{n:int}", "{s}#{t:time:desc}#{n:int}"},
      {"k{salt(12,s,n)}{n:int:desc}{t:day}{t:time}{s}", "{n:int:desc}{t:time}{s}"},
      {"{s}#{salt(3,n)}#{t:time}#{n:int}", "{s}#{t:time}#{n:int}"},
      {"{t:time:desc}{s:desc}{salt(4,n)}{n:int}", "{t:time:desc}{s:desc}{n:int}"},
      {"{s}#{salt(4,s)}#{n:int}", "{s}#{n:int}"},
      {"{n:int}#{s}#{salt(4,n,s)}", "{n:int}#{s}#"},
      {"{salt(1,n)}#{n:int}#{s:desc}", "{n:int}#{s:desc}"},
  };
  Random random(7);
  for (const Layout& layout : layouts) {
    const Specimen specimen(layout, random);
    const auto fields = specimen.format().fields();
    std::size_t rows_read = 0;
    for (int trial = 0; trial < 60; ++trial) {
      SCOPED_TRACE(layout.salted + ", trial " + std::to_string(trial));
      FieldRange range;
      const std::size_t given = random.Below(fields.size() + 1);
      for (const auto& field : fields.first(given)) {
        range.leading[field.name] = RandomValue(field.type, random);
      }
      if (given < fields.size()) {
        if (random.OneIn(2)) range.start = RandomValue(fields[given].type, random);
        if (random.OneIn(2)) range.end = RandomValue(fields[given].type, random);
        if (range.start && range.end && range.start >= range.end) range.start.reset();
      }
      std::vector<std::string> expected = specimen.Expected(range, given);
      ScanOptions options = {.reversed = random.OneIn(2)};
      if (options.reversed) std::ranges::reverse(expected);
      ASSERT_EQ(Keys(specimen.format().ReadRows(specimen.table(), range, options)), expected);

      options.limit = random.Between(1, 30);
      std::vector<std::string> paged;
      for (std::size_t size = *options.limit; size == *options.limit;) {
        const auto page = Keys(specimen.format().ReadRows(specimen.table(), range, options));
        size = page.size();
        paged.insert(paged.end(), page.begin(), page.end());
        ASSERT_LE(size, *options.limit);
        ASSERT_LE(paged.size(), expected.size());
        if (size > 0) options.resume_after = page.back();
      }
      ASSERT_EQ(paged, expected);
      rows_read += expected.size();
    }
    EXPECT_GT(rows_read, 200) << layout.salted;
  }
}

class SaltedEvents : public DatabaseFixture {
 protected:
  // Event `id` is at hour `id`.
  SaltedEvents() {
    for (std::int64_t id = 0; id < 400; ++id) {
      Must(table.Apply(Key(id),
                       Mutation().Set("f", "a", id % 2 == 0 ? "even" : "odd").Set("f", "b", "x")));
    }
  }

  std::string Key(std::int64_t id) const {
    return Must(format.Build({{"shop", "s"}, {"time", kMidnight + hours(id)}, {"id", id}}));
  }

  const KeyFormat format = Compiled("{salt(8,id)}#{shop}#{time:time:desc}#{id:int}");
  const FieldRange shop = {.leading = {{"shop", "s"}}};
};

TEST_F(SaltedEvents, ALimitReadsOneRowAheadInEachBucket) {
  EXPECT_EQ(Must(format.Ranges(shop)).ranges().size(), 8);
  RowReader rows = format.ReadRows(table, shop, {.limit = 10});
  std::int64_t id = 399;
  for (const absl::StatusOr<Row>& row : rows) EXPECT_EQ(Must(row).key(), Key(id--));
  EXPECT_EQ(rows.stats().rows_returned, 10);
  EXPECT_EQ(rows.stats().cells_returned, 20);
  EXPECT_EQ(rows.stats().rows_seen, 10 + 7);
}

TEST_F(SaltedEvents, ReadsOneBucketWhenTheSaltIsFixed) {
  const FieldRange range = {.leading = {{"shop", "s"}, {"id", 5}}};
  const RowRange bucket = RowRange::Prefix(Key(5).substr(0, 1));
  RowReader rows = format.ReadRows(table, range, {.limit = 2});
  for (const absl::StatusOr<Row>& row : rows) EXPECT_EQ(Must(row).key(), Key(5));
  EXPECT_EQ(rows.stats().rows_returned, 1);
  EXPECT_EQ(rows.stats().rows_seen, Keys(table.ReadRows(bucket)).size());
  EXPECT_LT(rows.stats().rows_seen, 100);
}

TEST_F(SaltedEvents, TheLimitCountsWholeRowsAfterTheFilter) {
  EXPECT_EQ(Keys(format.ReadRows(table, shop, {.filter = Filter::Value("even"), .limit = 2})),
            (std::vector{Key(398), Key(396)}));
  EXPECT_EQ(Keys(format.ReadRows(table, shop, {.limit = 2, .piece_bytes = 1})),
            (std::vector{Key(399), Key(399), Key(398), Key(398)}));
}

TEST_F(SaltedEvents, ErrorsComeFromTheReader) {
  const auto first = [this](const FieldRange& range, const ScanOptions& options = {}) {
    RowReader rows = format.ReadRows(table, range, options);
    return rows.begin()->status();
  };
  EXPECT_STATUS(first({.leading = {{"till", "1"}}}), kInvalidArgument, "not in the template");
  EXPECT_STATUS(first({.leading = shop.leading, .start = 3}), kInvalidArgument, "takes a time");
  EXPECT_STATUS(first({.start = "b", .end = "b"}), kInvalidArgument, "not below its end");
  EXPECT_STATUS(first({.leading = Must(format.Parse(Key(1))), .end = 3}), kInvalidArgument,
                "whole key");
  EXPECT_STATUS(first(shop, {.resume_after = "x"}), kInvalidArgument, "not built from");
  EXPECT_STATUS(first(shop, {.filter = Filter::Family("absent")}), kNotFound);

  RowReader rows = format.ReadRows(table, shop);
  RowReader::Iterator row = rows.begin();
  Must(database.Close());
  ++row;
  EXPECT_STATUS(*row, kFailedPrecondition);
  EXPECT_TRUE(++row == RowReader::end());
}

TEST(SaltedRead, KeepsToItsTimesAndPassesOverOtherKeys) {
  const TestTable test;
  const KeyFormat format = Compiled("{t:day}#{salt(4,id)}#{id:int}#{t:time}");
  std::vector<std::string> keys;
  for (std::int64_t id = 0; id < 16; ++id) {
    keys.push_back(Must(format.Build({{"t", kMidnight + hours(6 * id)}, {"id", id}})));
    Must(test.table.Apply(keys.back(), Mutation().Set("f", "q", "v")));
  }
  Must(test.table.Apply("2013-12-02#", Mutation().Set("f", "q", "v")));
  EXPECT_EQ(Keys(format.ReadRows(test.table,
                                 {.start = kMidnight + hours(30), .end = kMidnight + hours(72)})),
            std::vector(keys.begin() + 5, keys.begin() + 12));
}

TEST(SaltedRead, KeepsToItsTimesAsFinelyAsTheKeyHoldsThem) {
  using std::chrono::minutes;
  for (const char* text :
       {"{t:day}#{id:int}#{t:hour:desc}", "{salt(4,id)}#{t:month}#{id:int}#{t:hour}"}) {
    SCOPED_TRACE(text);
    const TestTable test;
    const KeyFormat format = Must(KeyFormat::Compile(text));
    std::vector<std::string> keys;
    for (std::int64_t id = 0; id < 48; ++id) {
      keys.push_back(Must(format.Build({{"t", kMidnight + hours(id)}, {"id", id}})));
      Must(test.table.Apply(keys.back(), Mutation().Set("f", "a", "v").Set("f", "b", "v")));
    }
    const FieldRange range = {.start = kMidnight + hours(20) + minutes(30),
                              .end = kMidnight + hours(26)};
    EXPECT_EQ(Keys(format.ReadRows(test.table, range)),
              std::vector(keys.begin() + 20, keys.begin() + 26));
    EXPECT_EQ(Keys(format.ReadRows(test.table, range, {.limit = 2, .piece_bytes = 1})),
              (std::vector{keys[20], keys[20], keys[21], keys[21]}));
    EXPECT_EQ(Keys(format.ReadRows(test.table, range, {.limit = 1, .reversed = true})),
              std::vector{keys[25]});
    RowReader failing = format.ReadRows(test.table, range, {.filter = Filter::Family("absent")});
    EXPECT_STATUS(failing.begin()->status(), kNotFound);
  }
}

}  // namespace
}  // namespace widetable::test
