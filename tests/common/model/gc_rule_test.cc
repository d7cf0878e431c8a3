#include "widetable/gc_rule.h"

#include <chrono>

#include "gtest/gtest.h"

namespace widetable::test {
namespace {

using namespace std::chrono_literals;

TEST(GcRuleTest, IsWrittenInTheWordsOfCbt) {
  EXPECT_EQ(GcRule().ToString(), "never");
  EXPECT_EQ(GcRule::MaxVersions(3).ToString(), "maxversions=3");
  const GcRule both = GcRule::Intersection({GcRule::MaxAge(1h), GcRule::MaxVersions(1)});
  EXPECT_EQ(both.ToString(), "maxage=1h and maxversions=1");
  EXPECT_EQ(GcRule::Union({GcRule::MaxAge(30 * 24h), both}).ToString(),
            "maxage=30d or (maxage=1h and maxversions=1)");
}

TEST(GcRuleTest, AnAgeIsWrittenExactlyInTheLargestUnitThatDividesIt) {
  EXPECT_EQ(GcRule::MaxAge(36h).ToString(), "maxage=36h");
  EXPECT_EQ(GcRule::MaxAge(90min).ToString(), "maxage=90m");
  EXPECT_EQ(GcRule::MaxAge(61s).ToString(), "maxage=61s");
  EXPECT_EQ(GcRule::MaxAge(1500ms).ToString(), "maxage=1500ms");
  EXPECT_EQ(GcRule::MaxAge(1001us).ToString(), "maxage=1001us");
}

TEST(GcRuleTest, ShowsWhatItWasBuiltFrom) {
  const GcRule rule = GcRule::Union({GcRule::MaxVersions(2), GcRule::MaxAge(5s)});
  EXPECT_EQ(rule.kind(), GcRule::Kind::kUnion);
  ASSERT_EQ(rule.rules().size(), 2);
  EXPECT_EQ(rule.rules()[0].max_versions(), 2);
  EXPECT_EQ(rule.rules()[1].max_age(), 5s);
}

TEST(GcRuleTest, RulesAreEqualIfBuiltAlike) {
  const GcRule one = GcRule::MaxVersions(1);
  const GcRule hour = GcRule::MaxAge(1h);
  EXPECT_EQ(GcRule(), GcRule::Never());
  EXPECT_EQ(GcRule::Union({one, hour}), GcRule::Union({one, GcRule::MaxAge(60min)}));
  EXPECT_NE(one, GcRule::MaxVersions(2));
  EXPECT_NE(hour, GcRule::MaxAge(2h));
  EXPECT_NE(GcRule::Union({one, hour}), GcRule::Union({hour, one}));
  EXPECT_NE(GcRule::Union({one, hour}), GcRule::Intersection({one, hour}));
}

}  // namespace
}  // namespace widetable::test
