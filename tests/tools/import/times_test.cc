// Time patterns, units and zones.

#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/import/loading.h"
#include "widetable/text.h"

namespace widetable::test {
namespace {

using ::testing::HasSubstr;

// The timestamp that an import gives a line with this time, or the error.
std::string ImportedTime(const std::string& text, TimeOptions times, FileOptions file = {}) {
  ImportOptions options = ById();
  options.times = std::move(times);
  options.file = std::move(file);
  const TestTable test;
  const ImportReport report = Load(test.table, "id;at\na;" + text, options);
  if (!report.status.ok()) return std::string(report.status.message());
  return FormatTime(Must(test.table.ReadRow("a")).cells().front().timestamp());
}

TEST(ImportTimes, HonoursEveryDirective) {
  const std::tuple<const char*, const char*, std::string_view> cases[] = {
      {"%Y-%j", "2024-060", "2024-02-29T00:00:00Z"},
      {"%Y%m%d", "20240229", "2024-02-29T00:00:00Z"},
      {"%E4Y%m%d%H%M%S", "20240229010203", "2024-02-29T01:02:03Z"},
      {"%Y-%m", "2024-02", "2024-02-01T00:00:00Z"},
      {"%D %r", "2/29/24 12:02:03 am", "2024-02-29T00:02:03Z"},
      {"%A, %B %e %Y %l%p", "Friday, March  1 2024  5PM", "2024-03-01T17:00:00Z"},
      {"%c", "Fri Mar  1 17:00:01 2024", "2024-03-01T17:00:01Z"},
      {"%F %T.%f", "2024-02-29 01:02:03.25", "2024-02-29T01:02:03.25Z"},
      {"%F%ET%H:%M:%E*S%Ez", "2024-02-29T01:02:03.5-01:30", "2024-02-29T02:32:03.5Z"},
      {"%d/%b/%Y:%T %z", "29/Feb/2024:10:00:00 +0200", "2024-02-29T08:00:00Z"},
      {"%F %R %Z", "2024-02-29 10:00 GMT", "2024-02-29T10:00:00Z"},
      {"%%%s.%f", "%86400.5", "1970-01-02T00:00:00.5Z"},
  };
  for (const auto& [format, text, expected] : cases) {
    EXPECT_EQ(ImportedTime(text, {.format = format}), expected) << format;
  }
  EXPECT_EQ(ImportedTime("2024-02-29T10Z", {.zone = "+02:00", .format = "%FT%HZ"}),
            "2024-02-29T10:00:00Z");
}

TEST(ImportTimes, ReadsEveryDayAsStrftimeWritesIt) {
  for (const char* format : {"%Y %j", "%Y %U %w", "%Y %W %u", "%a %d %b %y %j %U %W"}) {
    for (int day = 0; day < 29 * 366; day += 3) {
      const absl::Time time = absl::UnixEpoch() + absl::Hours(24 * day);
      const std::string text = absl::FormatTime(format, time, absl::UTCTimeZone());
      ASSERT_EQ(Must(ParseTime(text, {.format = format})).time_since_epoch().count(),
                absl::ToUnixMicros(time))
          << format << ": " << text;
    }
  }
}

TEST(ImportTimes, RefusesAPatternThatSpellsNoOneTime) {
  const std::pair<const char*, const char*> cases[] = {
      {"%b %d %T", "no year"},         {"%Y-%M-%d", "no month"},      {"%Y-%m %H", "no day"},
      {"%Y %U", "no day of the week"}, {"%F %I:%M", "%I without %p"}, {"%F %M", "no hour"},
      {"%F %H:%S", "no minute"},       {"%F %s", "is a whole time"},  {"%G-%V-%u", "\"%G\" is not"},
      {"%F %", "is not supported"},
  };
  for (const auto& [format, cause] : cases) {
    EXPECT_STATUS(ImportOptions{.times = {.format = format}}.status(), kInvalidArgument, cause);
  }
}

TEST(ImportTimes, RefusesATimeThatDoesNotFitItsPattern) {
  const std::pair<const char*, const char*> cases[] = {
      {"%Y%m%d", "2024111"},       {"%F %H%M", "2024-01-01 130"}, {"%Y-%j", "2023-366"},
      {"%F", "2023-02-29"},        {"%a %F", "Mon 2024-02-29"},   {"%F %H %p", "2024-01-01 05 PM"},
      {"%F %j", "2024-01-01 002"}, {"%F", "2024-01-01 10:00"},
  };
  for (const auto& [format, text] : cases) {
    EXPECT_THAT(ImportedTime(text, {.format = format}), HasSubstr("is not a valid time")) << text;
  }
  EXPECT_THAT(ImportedTime("29/02/24", {.format = "%d/%m/%Y"}), HasSubstr("one of two is %y"));
}

TEST(ImportTimes, TakesAZonesAbbreviationOnlyFromThatZone) {
  TimeOptions times = {.format = "%F %R %Z"};
  EXPECT_THAT(ImportedTime("2022-11-06 01:30 CST", times), HasSubstr("with --time-zone"));
  times.zone = "America/Chicago";
  EXPECT_EQ(ImportedTime("2022-11-06 01:30 CDT", times), "2022-11-06T06:30:00Z");
  EXPECT_EQ(ImportedTime("2022-11-06 01:30 CST", times), "2022-11-06T07:30:00Z");
  EXPECT_THAT(ImportedTime("2022-07-01 12:00 CST", times), HasSubstr("names the zone"));
}

TEST(ImportTimes, RefusesAnHourThatAChangeOfTheClocksPutsInDoubt) {
  const TimeOptions paris = {.zone = "Europe/Paris"};
  const std::string twice = "2022-10-30 02:30:00.5";
  EXPECT_THAT(ImportedTime(twice, paris), HasSubstr("comes twice"));
  EXPECT_THAT(ImportedTime("2022-03-27 02:30", paris), HasSubstr("does not exist"));
  EXPECT_EQ(ImportedTime(twice, paris, {.clock_change = ClockChange::kBefore}),
            "2022-10-30T00:30:00.5Z");
  EXPECT_EQ(ImportedTime(twice, paris, {.clock_change = ClockChange::kAfter}),
            "2022-10-30T01:30:00.5Z");
  EXPECT_EQ(ImportedTime(twice + "+01:00", paris), "2022-10-30T01:30:00.5Z");
  EXPECT_EQ(FormatTime(Must(ParseTime(twice, paris))), "2022-10-30T00:30:00.5Z");
}

TEST(ImportTimes, RefusesACountThatLooksLikeAnotherUnit) {
  EXPECT_THAT(ImportedTime("1600000000", {.format = "unix-ms"}), HasSubstr("looks like seconds"));
  EXPECT_THAT(ImportedTime("1600000000000", {.format = "unix-ns"}),
              HasSubstr("--time-format unix-ms,"));
  EXPECT_THAT(ImportedTime("20240229", {.format = "unix"}), HasSubstr("--time-format %Y%m%d"));
  EXPECT_EQ(ImportedTime("86400000", {.format = "unix-ms"}, {.allow_1970 = true}),
            "1970-01-02T00:00:00Z");
  EXPECT_EQ(ImportedTime("1000", {.format = "unix-ms"}), "1970-01-01T00:00:01Z");
}

TEST(ImportTimes, ChecksTheUnitOfSecondsInAPattern) {
  EXPECT_THAT(ImportedTime("1600000000000", {.format = "%s"}), HasSubstr("check the unit"));
  EXPECT_THAT(ImportedTime("20240229", {.format = "%s"}), HasSubstr("falls in 1970"));
  EXPECT_EQ(ImportedTime("20240229", {.format = "%s"}, {.allow_1970 = true}),
            "1970-08-23T06:17:09Z");
}

TEST(ImportTimes, HonoursAZoneThatThePatternSpellsOut) {
  const std::tuple<const char*, const char*, std::string_view> cases[] = {
      {"%a %b %d %T UTC %Y", "Thu Feb 29 10:00:00 UTC 2024", "2024-02-29T10:00:00Z"},
      {"%F %R GMT", "2024-02-29 10:00 GMT", "2024-02-29T10:00:00Z"},
      {"%FT%R+00:00", "2024-02-29T10:00+00:00", "2024-02-29T10:00:00Z"},
      {"%F %R GMT-0500", "2024-02-29 10:00 GMT-0500", "2024-02-29T15:00:00Z"},
      {"%F %R GMT%z", "2024-02-29 10:00 GMT+0100", "2024-02-29T09:00:00Z"},
      {"%F %R GMT+2", "2024-02-29 10:00 GMT+2", "2024-02-29T08:00:00Z"},
      {"%Y-%m-01", "2024-02-01", "2024-01-31T22:00:00Z"},
  };
  for (const auto& [format, text, expected] : cases) {
    EXPECT_EQ(ImportedTime(text, {.zone = "+02:00", .format = format}), expected) << format;
  }
}

}  // namespace
}  // namespace widetable::test
