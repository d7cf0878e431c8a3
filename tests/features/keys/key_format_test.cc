#include "widetable/key_format.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "support/fake_clock.h"
#include "support/random.h"
#include "support/status_matchers.h"
#include "widetable/byte_range.h"
#include "widetable/row_set.h"
#include "widetable/timestamp.h"

namespace widetable::test {
namespace {

constexpr Timestamp kNoon = At(1'388'491'200'000'123);  // 2013-12-31T12:00:00.000123Z

KeyFormat Format(std::string_view text) { return Must(KeyFormat::Compile(text)); }

std::string KeyOf(std::string_view text, const KeyValue& value) {
  return Must(Format(text).Build({{"v", value}}));
}

TEST(KeyFormat, SpellsEachTypeAsDocumented) {
  EXPECT_EQ(KeyOf("{{{v}}}", "a"), "{a}");
  EXPECT_EQ(KeyOf("{v}#", "a#b%"), "a%23b%25#");
  EXPECT_EQ(KeyOf("{v}", "a#b%"), "a#b%");
  EXPECT_EQ(KeyOf("{v:desc}", "a"), "9E~");
  EXPECT_EQ(KeyOf("{v:domain}", "www.example.com"), "com.example.www");
  EXPECT_EQ(KeyOf("{v:int}", 51), "0000000000000000051");
  EXPECT_EQ(KeyOf("{v:int}", -1), "-9999999999999999999");
  EXPECT_EQ(KeyOf("{v:int:desc}", 51), "-9999999999999999948");
  EXPECT_EQ(KeyOf("{v:time}", kNoon), "2013-12-31T12:00:00.000123Z");
  EXPECT_EQ(KeyOf("{v:time:desc}", kNoon), "7986-87-68T87:99:99.999876Z");
  EXPECT_EQ(KeyOf("{v:year}|{v:month}|{v:day}|{v:hour}|{v:minute}|{v:second}", kNoon),
            "2013|2013-12|2013-12-31|2013-12-31T12|2013-12-31T12:00|2013-12-31T12:00:00");
  EXPECT_EQ(KeyOf("{v:week}", kNoon), "2013-12-30");
}

TEST(KeyFormat, ParsesOnlyWhatBuildCouldReturn) {
  Random random(1);
  int parsed = 0;
  for (const char* text :
       {"x{s}#{n:int}/{t:time}", "{s:desc}{n:int:desc}{t:week:desc}", "{n:int}{t:hour}{s}",
        "{salt(3,n)}{t:day}#{s:domain}#{t:second}{n:int}", "{t:month:desc}{n:int}{s}##"}) {
    const KeyFormat format = Format(text);
    for (int round = 0; round < 4000; ++round) {
      KeyValues values;
      values["s"] = random.Pick({"", "a#b", "%.c"});
      values["n"] = random.Pick<std::int64_t>({INT64_MIN, -1, 0, INT64_MAX});
      values["t"] = random.Pick({kNoon, At(-1), At(-62'135'596'800'000'000)});
      std::string key = Must(format.Build(values));
      ASSERT_OK(format.Parse(key).status());
      const std::size_t place = random.Below(key.size() + 1);
      const std::size_t removed = random.Below(2);
      key.replace(place, removed,
                  random.Pick({"", "0", "2", "3", "6", "9", "-", "%", "#", "a", "~"}));
      if (const absl::StatusOr<KeyValues> found = format.Parse(key); found.ok()) {
        ASSERT_EQ(Must(format.Build(*found)), key);
        ++parsed;
      }
    }
  }
  EXPECT_GT(parsed, 2000);
}

// Users store these keys, so nothing here may ever change.
TEST(KeyFormat, KeepsTheSpellingsAtTheEdges) {
  const std::string bytes("\0\xff#/%", 5);
  EXPECT_EQ(KeyOf("{v}/", bytes), std::string("\0\xff#%2F%25/", 10));
  EXPECT_EQ(KeyOf("{v:desc}/", bytes), "FF00DCD0DA~/");
  EXPECT_EQ(KeyOf("{v}#{v:desc}", ""), "#~");
  EXPECT_EQ(KeyOf("{v:domain}/", "A/.b."), ".b.A%2F/");
  EXPECT_EQ(KeyOf("{v:domain:desc}", "a.b"), "9DD19E~");
  EXPECT_EQ(KeyOf("{v:int}|{v:int:desc}", 0), "0000000000000000000|-9999999999999999999");
  EXPECT_EQ(KeyOf("{v:int}|{v:int:desc}", INT64_MIN), "-0776627963145224192|9223372036854775807");
  EXPECT_EQ(KeyOf("{v:time}|{v:week}", At(-1)), "1969-12-31T23:59:59.999999Z|1969-12-29");
  EXPECT_EQ(KeyOf("{v:time}|{v:week}", At(-62'135'596'800'000'000)),
            "0001-01-01T00:00:00.000000Z|0001-01-01");
  EXPECT_EQ(KeyOf("{v:year:desc}|{v:month:desc}|{v:week:desc}|{v:day:desc}", kNoon),
            "7986|7986-87|7986-87-69|7986-87-68");
  EXPECT_EQ(KeyOf("{v:hour:desc}|{v:minute:desc}|{v:second:desc}", kNoon),
            "7986-87-68T87|7986-87-68T87:99|7986-87-68T87:99:99");
}

// Each bucket is XXH3-64 of the text in its comment, worked out apart from this code.
TEST(KeyFormat, KeepsTheHashOfASalt) {
  const auto bucket = [](std::string_view fields, const KeyValue& value) {
    return KeyOf(absl::StrFormat("{salt(10000,v)}%s", fields), value).substr(0, 4);
  };
  EXPECT_EQ(bucket("{v}", "dev-4"), "7891");                   // dev-4#
  EXPECT_EQ(bucket("{v:desc}", "dev-4"), "7891");              // The same.
  EXPECT_EQ(bucket("{v}/", "a#b%/"), "1653");                  // a%23b%25/#
  EXPECT_EQ(bucket("{v}", std::string(300, 'x')), "1743");     // xxx...x#
  EXPECT_EQ(bucket("{v:domain}", "www.example.com"), "0954");  // com.example.www#
  EXPECT_EQ(bucket("{v:int:desc}", 51), "6664");               // 0000000000000000051#
  EXPECT_EQ(bucket("{v:int}", -1), "8862");                    // -9999999999999999999#
  EXPECT_EQ(bucket("{v:day}{v:time:desc}", kNoon), "4332");    // 2013-12-31T12:00:00.000123Z#
  EXPECT_EQ(bucket("{v:day}", kNoon), "0701");                 // 2013-12-31#
  EXPECT_EQ(bucket("{v:week}", kNoon), "5220");                // 2013-12-30#
  EXPECT_EQ(KeyOf("{salt(11,v)}#{v}", "dev-4"), "02#dev-4");
  EXPECT_EQ(Must(Format("{salt(10000,b,a)}#{a}#{b}").Build({{"a", "x"}, {"b", "y"}})),
            "1161#x#y");  // y#x#
}

// Each value comes back from its key, and keys compare as their values do.
template <class Draw>
void ExpectOrder(std::string_view type, Draw draw) {
  for (const bool descending : {false, true}) {
    const KeyFormat format = Format(absl::StrFormat("{v:%s%s}", type, descending ? ":desc" : ""));
    for (int i = 0; i < 2000; ++i) {
      const KeyValues a = {{"v", draw()}};
      const KeyValues b = {{"v", draw()}};
      const std::string key = Must(format.Build(a));
      ASSERT_TRUE(Must(format.Parse(key)) == a) << key;
      ASSERT_EQ(key < Must(format.Build(b)), descending ? b < a : a < b) << key;
    }
  }
}

std::string AwkwardText(Random& random) {
  std::string text(1 + random.Below(3), ' ');
  for (char& c : text) c = random.Pick({'a', '2', '3', '#', '%', '~', '\0', '\xff'});
  return text;
}

TEST(KeyFormat, KeysSortAsTheirValuesAndParseBack) {
  Random random(1);
  ExpectOrder("int", [&] {
    const auto bits = static_cast<std::int64_t>(random.Bits());
    return random.OneIn(10) ? random.Pick<std::int64_t>({INT64_MIN, -1, 0, INT64_MAX})
                            : bits >> random.Below(64);
  });
  ExpectOrder("time",
              [&] { return At(random.Between(-62'135'596'800'000'000, 253'402'300'799'999'999)); });
  ExpectOrder("text", [&] { return AwkwardText(random); });
}

TEST(KeyFormat, APrefixHoldsExactlyItsOwnKeys) {
  const KeyFormat format = Format("{device}#{n:int}");
  const RowRange range = Must(format.Prefix({{"device", "dev-4"}}));
  EXPECT_EQ(range.start(), "dev-4#");
  EXPECT_TRUE(range.Contains(Must(format.Build({{"device", "dev-4"}, {"n", -7}}))));
  EXPECT_FALSE(range.Contains(Must(format.Build({{"device", "dev-42"}, {"n", 1}}))));
  EXPECT_FALSE(range.Contains(Must(format.Build({{"device", "dev-4#x"}, {"n", 1}}))));
  EXPECT_FALSE(Must(Format("{device}").Prefix({{"device", "dev-4"}})).Contains("dev-42"));

  Random random(2);
  const KeyFormat texts = Format("{a}#{b}");
  for (int i = 0; i < 5000; ++i) {
    const std::string sought = AwkwardText(random);
    const KeyValues values = {{"a", AwkwardText(random)}, {"b", AwkwardText(random)}};
    const std::string key = Must(texts.Build(values));
    ASSERT_EQ(Must(texts.Prefix({{"a", sought}})).Contains(key),
              std::get<std::string>(values.at("a")) == sought);
    ASSERT_TRUE(Must(texts.Parse(key)) == values);
  }
}

TEST(KeyFormat, ASaltIsStableAndEven) {
  const KeyFormat format = Format("{salt(8,id)}#{id:int}");
  std::string buckets;
  for (int id = 0; id < 8000; ++id) buckets += Must(format.Build({{"id", id}})).front();
  EXPECT_EQ(buckets.substr(0, 16), "5241062507153602");
  for (char bucket = '0'; bucket < '8'; ++bucket) {
    EXPECT_NEAR(static_cast<double>(std::ranges::count(buckets, bucket)), 1000, 150);
  }
}

TEST(KeyFormat, AnOpenSaltGivesARangeForEachBucket) {
  const KeyFormat format = Format("{salt(4,id)}#{site}#{id:int}");
  EXPECT_STATUS(format.Prefix({{"site", "x"}}), kInvalidArgument, "4 buckets");
  const RowSet rows = Must(format.Ranges({.leading = {{"site", "x"}}}));
  ASSERT_EQ(rows.ranges().size(), 4);
  EXPECT_EQ(rows.ranges()[3], RowRange::Prefix("3#x#"));
  EXPECT_EQ(Must(format.Ranges({.leading = {{"site", "x"}, {"id", 1}}})).ranges().size(), 1);
}

TEST(KeyFormat, ASaltAfterTheLeadingFieldsSplitsOnlyABoundedRange) {
  const KeyFormat format = Format("{site}#{salt(4,id)}#{id:int}");
  EXPECT_EQ(Must(format.Prefix({{"site", "x"}})), RowRange::Prefix("x#"));
  EXPECT_EQ(Must(format.Ranges({.leading = {{"site", "x"}}})).ranges().size(), 1);
  EXPECT_EQ(Must(format.Ranges({.leading = {{"site", "x"}}, .start = 5})).ranges().size(), 4);
}

TEST(KeyFormat, BoundsOfTextCompareAsTheKeySpellsThem) {
  for (const char* text : {"{host:domain}/{path}", "{host:domain:desc}/{path}"}) {
    const KeyFormat format = Format(text);
    const RowSet rows = Must(format.Ranges({.start = "z.com", .end = "a.org"}));
    ASSERT_EQ(rows.ranges().size(), 1);
    EXPECT_TRUE(rows.ranges()[0].Contains(Must(format.Build({{"host", "m.net"}, {"path", ""}}))));
    EXPECT_STATUS(format.Ranges({.start = "a.org", .end = "z.com"}), kInvalidArgument, "not below");
  }
  EXPECT_OK(Format("{a}#{b}").Ranges({.start = "a!", .end = "a"}));
  EXPECT_STATUS(Format("{a}#{b}").Ranges({.start = "a", .end = "a!"}), kInvalidArgument, "spells");
}

TEST(KeyFormat, RefusesARangeThatWouldHoldOtherValues) {
  const KeyValues values = {{"shop", "s"}, {"id", 5}};
  for (const char* text :
       {"{salt(8,id)}#{shop}#{t:time}#{id:int}", "{shop}#{salt(8,id)}#{t:time}#{id:int}",
        "{salt(8,shop,id)}#{shop}#{t:time}#{id:int}"}) {
    const KeyFormat format = Format(text);
    EXPECT_STATUS(format.Prefix(values), kInvalidArgument, "\"id\" is not a leading");
    EXPECT_STATUS(format.Ranges({.leading = values}), kInvalidArgument, "not a leading");
    EXPECT_STATUS(format.Ranges({.leading = values, .start = Timestamp()}), kInvalidArgument,
                  "not a leading");
  }
  // It would be neither the day's rows nor the moment's.
  EXPECT_STATUS(Format("{salt(8,t)}#{t:day}#{shop}#{t:time}").Prefix({{"t", Timestamp()}}),
                kInvalidArgument, "not a leading");
}

TEST(KeyFormat, NamesWhatIsWrong) {
  const std::pair<std::string_view, std::string_view> templates[] = {
      {"id", "no field"},
      {"{id", "no partner"},
      {"{}", "no name"},
      {"{id:float}", "not a type"},
      {"{a}{b}", "nothing marks the end"},
      {"{a}#{a:int}", "two types"},
      {"{salt(0,a)}#{a}", "buckets"},
      {"{salt(8,b)}#{a}", "must also be a field"},
      {"{t:month}{t:week}", "a week"}};
  for (const auto& [text, cause] : templates)
    EXPECT_STATUS(KeyFormat::Compile(text), kInvalidArgument, cause);

  const KeyFormat format = Format("{a}#{n:int}");
  EXPECT_STATUS(format.Build({{"a", "x"}}), kInvalidArgument, "has no value");
  EXPECT_STATUS(format.Build({{"a", "x"}, {"n", "1"}}), kInvalidArgument, "takes an integer");
  EXPECT_STATUS(format.Build({{"z", "x"}}), kInvalidArgument, "not in the template");
  EXPECT_STATUS(format.Build({{"a", std::string(5000, 'x')}, {"n", 1}}), kInvalidArgument, "4096");
  EXPECT_STATUS(format.Prefix({{"n", 1}}), kInvalidArgument, "without \"a\"");
  EXPECT_STATUS(format.Parse("x#1"), kInvalidArgument, "not built from");
  EXPECT_STATUS(Format("{t:time}").Build({{"t", Timestamp::max()}}), kInvalidArgument, "9999");
}

}  // namespace
}  // namespace widetable::test
