#include "tools/cli/arguments.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "tools/cli/console.h"
#include "tools/cli/errors.h"
#include "tools/cli/gc_policy.h"
#include "widetable/text.h"
#include "widetable/timestamp.h"

namespace widetable::cli {
namespace {

ColumnArgument SplitColumn(std::string_view text) {
  const std::size_t colon = text.find(':');
  ColumnArgument column = {.family = std::string(text.substr(0, colon))};
  if (colon != std::string_view::npos) column.qualifier = UnescapeBytes(text.substr(colon + 1));
  return column;
}

std::vector<std::string> SplitAtCommas(std::string_view text) {
  return absl::StrSplit(std::string(text), ',');
}

absl::StatusOr<std::int64_t> AtLeast(std::int64_t least, std::string_view text) {
  WT_CLI_ASSIGN(const std::int64_t number, AsInteger(text));
  if (number < least) return BadUsage("%d is less than %d", number, least);
  return number;
}

Timestamp ThisMillisecond() { return std::chrono::floor<std::chrono::milliseconds>(Now()); }

}  // namespace

absl::StatusOr<std::string> AsText(std::string_view text) { return std::string(text); }

absl::StatusOr<std::string> AsBytes(std::string_view text) { return UnescapeBytes(text); }

absl::StatusOr<std::int64_t> AsInteger(std::string_view text) {
  std::int64_t number = 0;
  if (absl::SimpleAtoi({text.data(), text.size()}, &number)) return number;
  return BadUsage("%s is not a 64-bit integer", InQuotes(text));
}

absl::StatusOr<std::int64_t> AsCount(std::string_view text) { return AtLeast(0, text); }

absl::StatusOr<std::int64_t> AsPositive(std::string_view text) { return AtLeast(1, text); }

absl::StatusOr<Timestamp> AsTimestamp(std::string_view text) {
  if (text == "now") return ThisMillisecond();
  const bool has_unit = text.ends_with("us");
  if (const auto micros = AsInteger(text.substr(0, text.size() - (has_unit ? 2 : 0)));
      micros.ok()) {
    const Timestamp time{std::chrono::microseconds(*micros)};
    if (has_unit || time.time_since_epoch() >= std::chrono::days(365)) return time;
    // From eight digits up it is more likely a date, seconds or milliseconds. A smaller one is a
    // version number, or perhaps a year.
    if (*micros >= 10'000'000) {
      return BadUsage(
          "%d would be %s, as microseconds since 1970; write a date as 2013-12-31 or "
          "2013-12-31T14:30:00Z, or if microseconds are meant, write %dus",
          *micros, FormatTime(time), *micros);
    }
    if (*micros >= 1000) {
      Tell(absl::StrFormat("note: %d is read as microseconds since 1970, which is %s", *micros,
                           FormatTime(time)));
    }
    return time;
  }
  if (absl::StatusOr<Timestamp> time = ParseTime(text); time.ok()) return time;
  return BadUsage(
      "%s is not a time; write it as 2013-12-31, 2013-12-31T14:30:00Z, now, or microseconds since "
      "1970",
      InQuotes(text));
}

absl::StatusOr<Timestamp> AsStartTime(std::string_view text) {
  const absl::StatusOr<std::chrono::microseconds> age = ParseAge(text);
  if (!age.ok() || text.ends_with("us")) return AsTimestamp(text);
  return std::max(ThisMillisecond() - *age, Timestamp());
}

absl::StatusOr<Timestamp> AsEndTime(std::string_view text) {
  if (text == "now") return ThisMillisecond() + std::chrono::milliseconds(1);
  return AsStartTime(text);
}

absl::StatusOr<std::vector<std::string>> AsWord(std::string_view text) {
  return std::vector{std::string(text)};
}

absl::StatusOr<std::vector<std::string>> AsNames(std::string_view text) {
  std::vector<std::string> names = SplitAtCommas(text);
  for (std::string& name : names) {
    if (name.empty()) return BadUsage("%s has an empty name", InQuotes(text));
    name = UnescapeBytes(name);
  }
  return names;
}

absl::StatusOr<ColumnArgument> AsColumn(std::string_view text) {
  ColumnArgument column = SplitColumn(text);
  if (!column.qualifier) return BadUsage("%s is not FAMILY:QUALIFIER", InQuotes(text));
  return column;
}

absl::StatusOr<std::vector<ColumnArgument>> AsColumns(std::string_view text) {
  std::vector<ColumnArgument> columns;
  for (const std::string& name : SplitAtCommas(text)) {
    if (columns.emplace_back(SplitColumn(name)).family.empty()) {
      return BadUsage("%s is not FAMILY or FAMILY:QUALIFIER", InQuotes(name));
    }
  }
  return columns;
}

absl::StatusOr<std::vector<Assignment>> AsAssignment(std::string_view text) {
  const std::size_t equals = text.find('=');
  const ColumnArgument column = SplitColumn(text.substr(0, equals));
  if (equals == std::string_view::npos || !column.qualifier) {
    return BadUsage("%s is not FAMILY:QUALIFIER=VALUE", InQuotes(text));
  }
  return std::vector<Assignment>{
      {column.family, *column.qualifier, UnescapeBytes(text.substr(equals + 1))}};
}

}  // namespace widetable::cli
