#include "tools/import/time_parser.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "tools/import/escaping.h"

namespace widetable {
namespace internal {
namespace {

constexpr std::string_view kDigits = "0123456789";

// "%E4Y" takes exactly four digits, where "%Y" would read "01/02/03" as a date in the year 1. A
// space matches any number of spaces, and "%Ez" matches "Z", "+01", "+0100" and "+01:00".
std::vector<std::string> UsualPatterns(std::optional<DateOrder> order) {
  std::vector<std::string> dates = {"%E4Y-%m-%d", "%E4Y/%m/%d",     "%E4Y.%m.%d",
                                    "%d %b %E4Y", "%d-%b-%E4Y",     "%b %d, %E4Y",
                                    "%b %d %E4Y", "%a, %d %b %E4Y", "%a, %b %d, %E4Y"};
  if (order == DateOrder::kDayFirst) {
    dates.insert(dates.end(), {"%d/%m/%E4Y", "%d.%m.%E4Y", "%d-%m-%E4Y"});
  } else if (order == DateOrder::kMonthFirst) {
    dates.insert(dates.end(), {"%m/%d/%E4Y", "%m.%d.%E4Y", "%m-%d-%E4Y"});
  }

  std::vector<std::string> patterns;
  const auto add_with_zones = [&patterns](const std::string& pattern) {
    for (const char* zone : {" %Ez", "", " UTC", " GMT"}) patterns.push_back(pattern + zone);
  };
  for (const std::string& date : dates) {
    for (const char* separator : {"%ET", " ", ", "}) {
      for (const char* clock : {"%H:%M:%E*S", "%H:%M", "%I:%M:%E*S %p", "%I:%M %p"}) {
        add_with_zones(absl::StrCat(date, separator, clock));
      }
    }
    patterns.push_back(date);
  }
  add_with_zones("%E4Y%m%d%ET%H%M%E*S");
  return patterns;
}

std::optional<absl::TimeZone> LoadZone(const std::string& name) {
  absl::Time midnight;
  if (name.starts_with('+') || name.starts_with('-')) {
    if (!absl::ParseTime("%Ez", name, &midnight, nullptr)) return std::nullopt;
    return absl::FixedTimeZone(static_cast<int>(-absl::ToUnixSeconds(midnight)));
  }
  absl::TimeZone zone;
  if (name.empty() || !absl::LoadTimeZone(name, &zone)) return std::nullopt;
  return zone;
}

// From the finest.
constexpr std::pair<std::string_view, absl::Duration> kCountFormats[] = {
    {"unix-ns", absl::Nanoseconds(1)},
    {"unix-us", absl::Microseconds(1)},
    {"unix-ms", absl::Milliseconds(1)},
    {"unix", absl::Seconds(1)},
};

std::optional<absl::Duration> UnitOf(std::string_view format) {
  for (const auto& [name, unit] : kCountFormats) {
    if (format == name) return unit;
  }
  return std::nullopt;
}

// A long count that falls in 1970 is most likely of a coarser unit, or a date such as 20240131.
absl::Status CheckUnit(std::int64_t count, absl::Duration unit) {
  constexpr std::int64_t kLeastOfEightDigits = 10'000'000;
  constexpr absl::Duration kYear = absl::Hours(24 * 365);
  if (count < kLeastOfEightDigits || count * unit >= kYear) return absl::OkStatus();
  std::string_view likely = "%Y%m%d";
  for (const auto& [name, coarser] : kCountFormats) {
    if (count * coarser < kYear) continue;
    likely = name;
    break;
  }
  return InvalidArgument(
      "%d falls in 1970, and looks like %s; pass --time-format %s, or --allow-1970 if 1970 is "
      "meant",
      count, likely == "unix" ? "seconds" : "another kind of time", likely);
}

// The lengths of the runs of digits in a date such as "1/02/2013". Empty for any other text.
std::vector<std::size_t> NumericDateShape(std::string_view text) {
  std::vector<std::size_t> shape;
  while (true) {
    const std::size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
    if (digits == 0) return {};
    shape.push_back(digits);
    if (shape.size() == 3) return shape;
    if (text.find_first_of("/.-", digits) != digits) return {};
    text.remove_prefix(digits + 1);
  }
}

}  // namespace

absl::StatusOr<TimeParser> TimeParser::Create(const TimeOptions& options, const FileOptions& file) {
  const std::optional<absl::TimeZone> zone = LoadZone(options.zone);
  if (!zone) {
    return absl::InvalidArgumentError(Sprintf(
        "the time zone %s is unknown; give a name such as America/New_York, or an offset such as "
        "+05:30",
        Quoted(options.zone)));
  }
  TimeParser parser;
  parser.options_ = options;
  parser.zone_ = *zone;
  parser.clock_change_ = file.clock_change;
  parser.allow_1970_ = file.allow_1970;
  if (!options.format) {
    parser.patterns_ = UsualPatterns(options.date_order);
    WT_ASSIGN_OR_RETURN(parser.rfc3339_, TimePattern::Compile("%FT%H:%M:%E*S%z"));
  } else if (options.format->find('%') != std::string::npos) {
    WT_ASSIGN_OR_RETURN(parser.pattern_, TimePattern::Compile(*options.format));
  } else if (parser.unit_ = UnitOf(*options.format); !parser.unit_) {
    return absl::InvalidArgumentError(Sprintf(
        "the time format %s is unknown; give unix, unix-ms, unix-us, unix-ns, or a pattern such as "
        "'%%d.%%m.%%y %%H:%%M'",
        Quoted(*options.format)));
  }
  return parser;
}

absl::StatusOr<Timestamp> TimeParser::Parse(std::string_view text) {
  if (last_time_ && text == last_text_) return *last_time_;

  WT_ASSIGN_OR_RETURN(const absl::Time time, unit_ ? ParseCount(text) : ParseSpelled(text));
  constexpr std::int64_t kYear1 = -62'135'596'800;
  constexpr std::int64_t kYear10000 = 253'402'300'800;
  // A count that lands further off has the wrong unit. A time that is spelled out is taken at its
  // word.
  const bool is_count = unit_ || (pattern_ && pattern_->counts_seconds());
  const absl::Time last = is_count
                              ? absl::FromUnixSeconds(kYear10000) - absl::Nanoseconds(1)
                              : absl::FromUnixMicros(Timestamp::max().time_since_epoch().count());
  if (time < absl::FromUnixSeconds(kYear1) || time > last) {
    return absl::InvalidArgumentError(Sprintf("%s is not in the years 1 to 9999%s", Quoted(text),
                                              is_count ? "; check the unit in --time-format" : ""));
  }
  if (is_count && !unit_ && !allow_1970_) {
    WT_RETURN_IF_ERROR(CheckUnit(absl::ToUnixSeconds(time), absl::Seconds(1)));
  }
  last_text_ = text;
  last_time_ = Timestamp(std::chrono::microseconds(absl::ToUnixMicros(time)));
  return *last_time_;
}

// The fraction is read apart from the whole, since a double cannot hold both.
absl::StatusOr<absl::Time> TimeParser::ParseCount(std::string_view text) const {
  text = TrimSpaces(text);
  const std::size_t point = std::min(text.find('.'), text.size());
  std::int64_t whole = 0;
  if (!absl::SimpleAtoi({text.data(), point}, &whole)) return Explain(text);
  absl::Duration fraction;
  absl::Duration place = *unit_;
  for (const char digit : text.substr(std::min(point + 1, text.size()))) {
    if (!absl::ascii_isdigit(digit)) return Explain(text);
    place /= 10;
    fraction += (digit - '0') * place;
  }
  if (!allow_1970_) WT_RETURN_IF_ERROR(CheckUnit(whole, *unit_));
  return absl::UnixEpoch() + whole * *unit_ + (text.starts_with('-') ? -fraction : fraction);
}

absl::StatusOr<absl::Time> TimeParser::ParseSpelled(std::string_view text) {
  // Abseil would stop reading at a NUL.
  constexpr std::size_t kMaxBytes = 256;
  if (text.size() > kMaxBytes || text.find('\0') != std::string_view::npos) return Explain(text);
  if (const auto spelled = pattern_ ? pattern_->Match(text) : MatchUsualPatterns(text)) {
    return Locate(*spelled, text);
  }
  // What FormatTime writes for a timestamp after the year 9999.
  absl::Time time;
  if (!pattern_ && text.ends_with('Z') && text.find_first_not_of(kDigits) > 4 &&
      absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr)) {
    return time;
  }
  return Explain(text);
}

std::optional<SpelledTime> TimeParser::MatchUsualPatterns(std::string_view text) {
  if (std::optional<SpelledTime> spelled = rfc3339_->Match(text)) return spelled;
  for (std::size_t tried = 0; tried < patterns_.size(); ++tried) {
    const std::size_t index = (last_pattern_ + tried) % patterns_.size();
    const std::string& pattern = patterns_[index];
    absl::Time time;
    if (!absl::ParseTime(pattern, {text.data(), text.size()}, &time, nullptr)) continue;
    // Whatever the pattern, Abseil takes "infinite-future" and "infinite-past".
    if (time == absl::InfiniteFuture() || time == absl::InfinitePast()) break;
    last_pattern_ = index;
    const std::int64_t seconds = absl::ToUnixSeconds(time);
    SpelledTime spelled = {.civil = absl::CivilSecond() + seconds,
                           .fraction = time - absl::FromUnixSeconds(seconds)};
    if (pattern.ends_with("%Ez") || pattern.ends_with("UTC") || pattern.ends_with("GMT")) {
      spelled.offset = absl::ZeroDuration();
    }
    return spelled;
  }
  return std::nullopt;
}

absl::StatusOr<absl::Time> TimeParser::Locate(const SpelledTime& time,
                                              std::string_view text) const {
  const std::string_view name = time.zone_name;
  if (time.offset || name == "UTC" || name == "GMT" || name == "Z") {
    return absl::FromUnixSeconds(time.civil - absl::CivilSecond()) + time.fraction -
           time.offset.value_or(absl::ZeroDuration());
  }
  const absl::TimeZone::TimeInfo local = zone_.At(time.civil);
  if (!name.empty()) {
    // An abbreviation means nothing without its zone: CST is in Chicago, Havana and Shanghai.
    for (const absl::Time moment : {local.pre, local.post}) {
      const absl::TimeZone::CivilInfo shown = zone_.At(moment);
      if (shown.cs == time.civil && name == shown.zone_abbr) return moment + time.fraction;
    }
    return InvalidArgument(
        "%s names the zone %s, which is not what %s is called at that time; give the place with "
        "--time-zone, as in America/Los_Angeles, or write offsets such as -08:00 and read them "
        "with %%z",
        Quoted(text), Quoted(name), Quoted(options_.zone));
  }
  if (local.kind != absl::TimeZone::TimeInfo::UNIQUE && clock_change_ == ClockChange::kRefuse) {
    return InvalidArgument(
        "%s %s in %s, because the clocks change; write its offset in the file, or choose the "
        "offset with --clock-change before or --clock-change after",
        Quoted(text),
        local.kind == absl::TimeZone::TimeInfo::REPEATED ? "comes twice" : "does not exist",
        options_.zone);
  }
  return (clock_change_ == ClockChange::kAfter ? local.post : local.pre) + time.fraction;
}

absl::Status TimeParser::Explain(std::string_view text) const {
  const std::string_view trimmed = TrimSpaces(text);
  const std::vector<std::size_t> shape = NumericDateShape(trimmed);
  const bool year_last = !shape.empty() && shape[0] <= 2;
  std::string_view problem =
      "is not a valid time in a known spelling; write it as 2013-12-31T14:30:00Z, or describe it "
      "with --time-format";
  if (options_.format) {
    problem = "is not a valid time in the spelling that --time-format gives";
    if (!shape.empty() && shape[0] < 4 && shape[2] < 4 &&
        absl::StrContains(*options_.format, "%Y")) {
      problem = "does not fit --time-format, where %Y is a year of four digits; one of two is %y";
    }
  } else if (year_last && shape[2] < 4) {
    problem =
        "leaves the day, the month and the year in doubt; say where each is with --time-format, as "
        "in '%d/%m/%y %H:%M'";
  } else if (year_last && !options_.date_order) {
    problem =
        "is not read without knowing whether the day or the month comes first; pass --date-order "
        "dmy or --date-order mdy";
  } else if (year_last) {
    problem = "is not a valid time in the order that --date-order gives";
  } else if (!trimmed.empty() && shape.empty() &&
             trimmed.find_first_not_of("0123456789.") == std::string_view::npos) {
    problem =
        "is a number with no unit; pass --time-format unix, unix-ms, unix-us or unix-ns, or a "
        "pattern such as %Y%m%d";
  }
  return absl::InvalidArgumentError(Sprintf("%s %s", Quoted(text), problem));
}

}  // namespace internal

absl::StatusOr<Timestamp> ParseTime(std::string_view text, const TimeOptions& options) {
  // Making a parser takes a hundred times as long as using it, and callers repeat their options.
  thread_local std::optional<internal::TimeParser> parser;
  if (!parser || !parser->HasOptions(options)) {
    const FileOptions lenient = {.clock_change = ClockChange::kBefore, .allow_1970 = true};
    WT_ASSIGN_OR_RETURN(parser, internal::TimeParser::Create(options, lenient));
  }
  return parser->Parse(text);
}

std::string FormatTime(Timestamp time) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E*SZ",
                          absl::FromUnixMicros(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

}  // namespace widetable
