#include "tools/import/time_pattern.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <span>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/status.h"
#include "tools/import/escaping.h"

namespace widetable::internal {
namespace {

// Besides strptime's own letters, a step may be '.' for a fraction that may be missing, or 'T' for
// a T in either case.
constexpr std::string_view kPlainDirectives = "YymdjHIMSUWuwbapfzZs";

constexpr std::pair<std::string_view, std::string_view> kShorthands[] = {
    {"F", "%Y-%m-%d"}, {"D", "%m/%d/%y"},    {"x", "%m/%d/%y"},
    {"T", "%H:%M:%S"}, {"X", "%H:%M:%S"},    {"R", "%H:%M"},
    {"e", "%d"},       {"r", "%I:%M:%S %p"}, {"c", "%a %b %d %H:%M:%S %Y"},
    {"k", "%H"},       {"l", "%I"},          {"B", "%b"},
    {"h", "%b"},       {"A", "%a"},          {"P", "%p"},
    {"n", " "},        {"t", " "},           {"E4Y", "%Y"},
    {"Ez", "%z"},      {"E*z", "%z"},        {":z", "%z"},
    {"::z", "%z"},     {":::z", "%z"},       {"-d", "%d"},
    {"-m", "%m"},      {"-H", "%H"},         {"-I", "%I"},
};

constexpr std::string_view kMonthNames[] = {"january",   "february", "march",    "april",
                                            "may",       "june",     "july",     "august",
                                            "september", "october",  "november", "december"};
constexpr std::string_view kDayNames[] = {"sunday",   "monday", "tuesday", "wednesday",
                                          "thursday", "friday", "saturday"};
constexpr std::string_view kHalvesOfDay[] = {"am", "pm"};

// What the directives have read. A week and a weekday count from Sunday, which is day 0.
struct TimeParts {
  using Part = std::optional<int>;

  Part year, month, day, day_of_year, week, week_from_monday, weekday;
  Part hour, hour_of_half, half_of_day, minute, second;
  std::optional<std::int64_t> since_1970;
  SpelledTime time;
};

struct NumberDirective {
  char letter;
  std::size_t digits;
  int least;
  int most;
  TimeParts::Part TimeParts::* part;
};

constexpr NumberDirective kNumberDirectives[] = {
    {'Y', 4, 0, 9999, &TimeParts::year},
    {'y', 2, 0, 99, &TimeParts::year},
    {'m', 2, 1, 12, &TimeParts::month},
    {'d', 2, 1, 31, &TimeParts::day},
    {'H', 2, 0, 23, &TimeParts::hour},
    {'M', 2, 0, 59, &TimeParts::minute},
    {'S', 2, 0, 60, &TimeParts::second},
    {'I', 2, 1, 12, &TimeParts::hour_of_half},
    {'j', 3, 1, 366, &TimeParts::day_of_year},
    {'U', 2, 0, 53, &TimeParts::week},
    {'W', 2, 0, 53, &TimeParts::week_from_monday},
    {'u', 1, 1, 7, &TimeParts::weekday},
    {'w', 1, 0, 6, &TimeParts::weekday},
};

const NumberDirective* FindNumberDirective(char letter) {
  const auto* found = std::ranges::find(kNumberDirectives, letter, &NumberDirective::letter);
  return found == std::ranges::end(kNumberDirectives) ? nullptr : found;
}

// False if the part is known already, and is something else.
bool Agree(TimeParts::Part& part, int value) {
  return std::exchange(part, value).value_or(value) == value;
}

// Each of these takes something from the front of `text`, if it is there.

bool TakeChar(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

void TakeSpaces(std::string_view& text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
}

std::optional<int> TakeDigits(std::string_view& text, std::size_t least, std::size_t most) {
  int value = 0;
  std::size_t size = 0;
  for (; size < std::min(most, text.size()) && absl::ascii_isdigit(text[size]); ++size) {
    value = 10 * value + (text[size] - '0');
  }
  if (size < least) return std::nullopt;
  text.remove_prefix(size);
  return value;
}

bool TakeNumber(std::string_view& text, const NumberDirective& directive, bool full_width,
                TimeParts& parts) {
  const bool is_year = directive.part == &TimeParts::year;
  // As %e writes it.
  const bool padded = !is_year && directive.digits > 1 && TakeChar(text, ' ');
  const std::size_t digits = directive.digits - (padded ? 1 : 0);
  std::optional<int> value = TakeDigits(text, full_width || is_year ? digits : 1, digits);
  if (!value || *value < directive.least || *value > directive.most) return false;
  if (directive.letter == 'y') *value += *value < 69 ? 2000 : 1900;
  if (directive.letter == 'u') *value %= 7;
  return Agree(parts.*directive.part, *value);
}

// A name in full, or its first three letters. The first of `names` has the value `first`.
bool TakeName(std::string_view& text, std::span<const std::string_view> names, int first,
              TimeParts::Part& part) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (const std::string_view name : {names[i], names[i].substr(0, 3)}) {
      if (!absl::StartsWithIgnoreCase({text.data(), text.size()}, {name.data(), name.size()})) {
        continue;
      }
      text.remove_prefix(name.size());
      return Agree(part, first + static_cast<int>(i));
    }
  }
  return false;
}

bool TakeFraction(std::string_view& text, absl::Duration& fraction) {
  const std::size_t before = text.size();
  absl::Duration place = absl::Seconds(1);
  while (const std::optional<int> digit = TakeDigits(text, 1, 1)) {
    place /= 10;
    fraction += *digit * place;
  }
  return text.size() < before;
}

// "Z", "+01", "+0100", "+01:00" or "+01:00:00".
bool TakeOffset(std::string_view& text, std::optional<absl::Duration>& offset) {
  offset = absl::ZeroDuration();
  if (TakeChar(text, 'Z') || TakeChar(text, 'z')) return true;
  const bool west = TakeChar(text, '-');
  if (!west && !TakeChar(text, '+')) return false;
  const std::optional<int> hours = TakeDigits(text, 2, 2);
  if (!hours || *hours > 23) return false;
  *offset = absl::Hours(*hours);
  for (const absl::Duration unit : {absl::Minutes(1), absl::Seconds(1)}) {
    std::string_view rest = text;
    TakeChar(rest, ':');
    const std::optional<int> count = TakeDigits(rest, 2, 2);
    if (!count || *count > 59) break;
    *offset += *count * unit;
    text = rest;
  }
  if (west) *offset = -*offset;
  return true;
}

bool TakeDirective(std::string_view& text, char directive, bool full_width, TimeParts& parts) {
  switch (directive) {
    case 'b':
      return TakeName(text, kMonthNames, 1, parts.month);
    case 'a':
      return TakeName(text, kDayNames, 0, parts.weekday);
    case 'p':
      return TakeName(text, kHalvesOfDay, 0, parts.half_of_day);
    case 'T':
      return TakeChar(text, 'T') || TakeChar(text, 't');
    case 'f':
      return TakeFraction(text, parts.time.fraction);
    case '.':
      return !TakeChar(text, '.') || TakeFraction(text, parts.time.fraction);
    case 'z':
      return TakeOffset(text, parts.time.offset);
    case 'Z':
      parts.time.zone_name =
          text.substr(0, std::ranges::find_if_not(text, absl::ascii_isalpha) - text.begin());
      text.remove_prefix(parts.time.zone_name.size());
      return !parts.time.zone_name.empty();
    case 's': {
      const auto [end, error] =
          std::from_chars(text.data(), text.data() + text.size(), parts.since_1970.emplace());
      text.remove_prefix(end - text.data());
      return error == std::errc();
    }
    default:
      return TakeNumber(text, *FindNumberDirective(directive), full_width, parts);
  }
}

// The offset that a pattern spells out. `literals` has a % in the place of each directive.
std::optional<absl::Duration> LiteralOffset(std::string_view literals) {
  literals = TrimSpaces(literals);
  const std::size_t sign = std::min(literals.find_last_of("+-"), literals.size());
  const std::size_t name = std::min(literals.find("UTC"), literals.find("GMT"));
  std::string_view tail = literals.substr(sign);
  // Two digits after a minus sign may be a part of the date, as in %Y-%m-01.
  const bool is_offset = tail.starts_with('+') || tail.size() > 3;
  std::optional<absl::Duration> offset;
  if (is_offset && TakeOffset(tail, offset) && tail.empty()) return offset;
  // After "GMT+1" and the like, the time is left to --time-zone.
  const bool in_utc = literals.ends_with('Z') || (name != std::string_view::npos &&
                                                  (sign != name + 3 || sign == literals.size()));
  return in_utc ? std::optional(absl::ZeroDuration()) : std::nullopt;
}

int DaysSinceSunday(absl::CivilDay day) {
  return (static_cast<int>(absl::GetWeekday(day)) + 1) % 7;
}

// The day that some of the parts name, if all the others agree.
std::optional<absl::CivilDay> ResolveDay(TimeParts& parts) {
  const absl::CivilDay new_year(*parts.year, 1, 1);
  absl::CivilDay day(*parts.year, parts.month.value_or(1), parts.day.value_or(1));
  if (parts.day_of_year) {
    day = new_year + (*parts.day_of_year - 1);
  } else if (!parts.day && (parts.week || parts.week_from_monday)) {
    // Week 1 begins on the year's first Sunday, or Monday.
    const int first_weekday = parts.week ? 0 : 1;
    const int week = parts.week ? *parts.week : *parts.week_from_monday;
    day = new_year + (7 + first_weekday - DaysSinceSunday(new_year)) % 7 + 7 * (week - 1) +
          (7 + *parts.weekday - first_weekday) % 7;
  }
  const int weekday = DaysSinceSunday(day);
  const int days_before = absl::GetYearDay(day) - 1;
  const bool agreed = day.year() == *parts.year && Agree(parts.month, day.month()) &&
                      Agree(parts.day, day.day()) && Agree(parts.weekday, weekday) &&
                      Agree(parts.week, (days_before + 7 - weekday) / 7) &&
                      Agree(parts.week_from_monday, (days_before + 7 - (weekday + 6) % 7) / 7);
  return agreed ? std::optional(day) : std::nullopt;
}

}  // namespace

absl::StatusOr<TimePattern> TimePattern::Compile(std::string_view pattern) {
  TimePattern compiled;
  absl::Status status = compiled.AddSteps(pattern);
  if (status.ok()) status = compiled.CheckComplete();
  if (!status.ok()) return Explain("--time-format " + Quoted(pattern), status);

  std::vector<Step>& steps = compiled.steps_;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (FindNumberDirective(steps[i - 1].directive) != nullptr &&
        FindNumberDirective(steps[i].directive) != nullptr) {
      steps[i - 1].full_width = steps[i].full_width = true;
    }
  }
  compiled.counts_seconds_ = compiled.Has("s");
  std::string literals;
  for (const Step& step : steps) literals += step.directive == 0 ? step.literal : '%';
  compiled.offset_ = LiteralOffset(literals);
  return compiled;
}

absl::Status TimePattern::AddSteps(std::string_view pattern) {
  while (!pattern.empty()) {
    const std::string_view rest = pattern;
    if (!TakeChar(pattern, '%') || pattern.starts_with('%')) {
      steps_.push_back({.literal = pattern.front()});
      pattern.remove_prefix(1);
      continue;
    }
    const auto* shorthand = std::ranges::find_if(
        kShorthands, [pattern](const auto& entry) { return pattern.starts_with(entry.first); });
    // Abseil's %E*S and %E3S are seconds with any fraction, and %E*f and %E3f the fraction alone.
    const std::size_t letter = pattern.find_first_not_of("*0123456789", 1);
    const bool precise = pattern.starts_with('E') && letter > 1 && letter < pattern.size();
    if (shorthand != std::ranges::end(kShorthands)) {
      WT_RETURN_IF_ERROR(AddSteps(shorthand->second));
      pattern.remove_prefix(shorthand->first.size());
    } else if (precise && (pattern[letter] == 'S' || pattern[letter] == 'f')) {
      steps_.push_back({.directive = pattern[letter]});
      if (pattern[letter] == 'S') steps_.push_back({.directive = '.'});
      pattern.remove_prefix(letter + 1);
    } else if (pattern.starts_with("ET")) {
      steps_.push_back({.directive = 'T'});
      pattern.remove_prefix(2);
    } else if (pattern.find_first_of(kPlainDirectives) == 0) {
      steps_.push_back({.directive = pattern.front()});
      pattern.remove_prefix(1);
    } else {
      return InvalidArgument(
          "%s is not supported; use %%Y %%y %%m %%b %%d %%j %%U %%W %%a %%u %%w %%H %%I %%p %%M "
          "%%S "
          "%%f %%z %%Z or %%s",
          Quoted(rest.substr(0, 2)));
    }
  }
  return absl::OkStatus();
}

bool TimePattern::Has(std::string_view directives) const {
  return std::ranges::any_of(steps_, [directives](const Step& step) {
    return directives.find(step.directive) != std::string_view::npos;
  });
}

absl::Status TimePattern::CheckComplete() const {
  if (Has("s")) {
    if (!Has("YymdjHIMSUWuwbapzZ")) return absl::OkStatus();
    return InvalidArgument("%%s is a whole time, and only a fraction (%%f) may go with it");
  }
  const bool has_day = Has("dj") || (Has("UW") && Has("auw"));
  const std::pair<bool, std::string_view> gaps[] = {
      {!Has("Yy"), "has no year (%Y or %y), and none is made up; add one to the file"},
      {Has("d") && !Has("mbj"),
       "has a day of the month, but no month (%m or %b; %M is the minute)"},
      {!has_day && Has("UW"), "has a week, but no day of the week (%a, %u or %w)"},
      {!has_day && Has("auwHI"), "has a weekday or an hour, but no day (%d or %j)"},
      {Has("I") && !Has("pH"), "has %I without %p for AM or PM; the hours 0 to 23 are %H"},
      {Has("Mp") && !Has("HI"), "has a minute or %p, but no hour (%H or %I; %m is the month)"},
      {Has("S") && !Has("M"), "has a second, but no minute (%M; %m is the month)"},
      {Has("f") && !Has("S"), "has a fraction, but no second (%S)"},
  };
  for (const auto& [found, problem] : gaps) {
    if (found) return InvalidArgument("it %s", problem);
  }
  return absl::OkStatus();
}

std::optional<SpelledTime> TimePattern::Match(std::string_view text) const {
  TimeParts parts;
  TakeSpaces(text);
  for (const Step& step : steps_) {
    if (step.directive != 0) {
      if (!TakeDirective(text, step.directive, step.full_width, parts)) return std::nullopt;
    } else if (absl::ascii_isspace(step.literal)) {
      TakeSpaces(text);
    } else if (!TakeChar(text, step.literal)) {
      return std::nullopt;
    }
  }
  TakeSpaces(text);
  if (!text.empty()) return std::nullopt;

  SpelledTime& time = parts.time;
  if (!time.offset) time.offset = offset_;
  if (parts.since_1970) {
    time.offset = absl::ZeroDuration();
    time.civil = absl::CivilSecond() + *parts.since_1970;
    if (*parts.since_1970 < 0) time.fraction = -time.fraction;
    return time;
  }

  const std::optional<absl::CivilDay> day = ResolveDay(parts);
  const int hour =
      parts.hour.value_or(parts.hour_of_half.value_or(0) % 12 + 12 * parts.half_of_day.value_or(0));
  if (!day || !Agree(parts.half_of_day, hour / 12) ||
      !Agree(parts.hour_of_half, (hour + 11) % 12 + 1)) {
    return std::nullopt;
  }
  time.civil = absl::CivilSecond(day->year(), day->month(), day->day(), hour,
                                 parts.minute.value_or(0), parts.second.value_or(0));
  return time;
}

}  // namespace widetable::internal
