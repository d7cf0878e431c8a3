// Bytes and times as people read and type them. Part of widetable::tools.
#ifndef WIDETABLE_TEXT_H_
#define WIDETABLE_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "widetable/schema.h"
#include "widetable/timestamp.h"

namespace widetable {

// `bytes` as one line of UTF-8 that is safe on a terminal. These are written as \xHH, a byte at a
// time: whatever is not UTF-8, control characters, characters that reorder text, spaces at either
// end or after another space, the characters in `also`, and a backslash that would read as \xHH.
std::string EscapeBytes(std::string_view bytes, std::string_view also = {});

// The inverse of EscapeBytes. Nothing but \xHH has a meaning, so "C:\temp" stands for itself.
std::string UnescapeBytes(std::string_view text);

enum class DateOrder : std::uint8_t { kDayFirst, kMonthFirst };

struct TimeOptions {
  // For times that name no zone: an IANA name such as "Europe/Paris", or an offset such as
  // "+05:30". Where the zone's clocks change, a time in doubt has the offset from before the
  // change.
  std::string zone = "UTC";
  // Without it, a date in numbers that does not begin with the year is an error.
  std::optional<DateOrder> date_order = std::nullopt;
  // The only spelling to accept: a pattern for absl::ParseTime, such as "%d.%m.%y %H%M", or for a
  // count since 1970 one of "unix", "unix-ms", "unix-us" and "unix-ns".
  std::optional<std::string> format = std::nullopt;
};

// Reads ISO 8601 and the other spellings that leave no doubt, such as "2013/1/2 5:15 PM" and
// "Wed, 02 Jan 2013 17:15:00 GMT". Digits beyond the microsecond are dropped. InvalidArgument says
// which option would settle the matter, in the words of the widetable program.
absl::StatusOr<Timestamp> ParseTime(std::string_view text, const TimeOptions& options = {});

// RFC 3339 in UTC, with as many decimals as are needed: "2013-01-02T17:15:00Z".
std::string FormatTime(Timestamp time);

// A value as people read it: "42", "1.5", "2013-01-02T17:15:00Z" or "[0.25,-1]". For the types that
// are not binary it is the bytes themselves, without escapes. Nullopt if they do not fit the type.
std::optional<std::string> FormatValue(ValueType type, std::string_view bytes);

// The inverse of FormatValue. It reads a time as ParseTime does. Errors are InvalidArgument.
absl::StatusOr<std::string> ParseValue(ValueType type, std::string_view text,
                                       const TimeOptions& options = {});

// Whether values of this type are in one of the forms of encoding.h, which FormatValue and
// ParseValue convert.
inline bool IsEncoded(ValueType type) {
  return type == ValueType::kInt64 || type == ValueType::kDouble || type == ValueType::kTime ||
         type == ValueType::kFloats;
}

}  // namespace widetable

#endif  // WIDETABLE_TEXT_H_
