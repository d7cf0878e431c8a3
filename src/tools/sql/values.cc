#include "tools/sql/values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <memory>
#include <new>
#include <system_error>
#include <tuple>
#include <utility>
#include <variant>

#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "common/key_templates/field_coding.h"
#include "widetable/encoding.h"

namespace widetable::internal::vtab {
namespace {

constexpr size_t kEndOfDate = 10;
constexpr size_t kEndOfSeconds = 19;
constexpr size_t kEndOfFraction = 26;

std::string TimeText(Timestamp time) {
  const std::int64_t micros = time.time_since_epoch().count();
  const bool whole = micros % 1'000'000 == 0;
  if (FitsInKey(time)) {
    // A query may show millions of times, and FormatTime would take longer than reading them.
    TimeSpelling spelling = SpellTime(time);
    spelling[kEndOfDate] = ' ';
    return {spelling.data(), whole ? kEndOfSeconds : kEndOfFraction};
  }
  return absl::FormatTime(whole ? "%E4Y-%m-%d %H:%M:%S" : "%E4Y-%m-%d %H:%M:%E6S",
                          absl::FromUnixMicros(micros), absl::UTCTimeZone());
}

// The inverse of TimeText, for a time that fits in a key. In that spelling the order of bytes is
// that of times.
std::optional<Timestamp> UsualTimeIn(std::string_view text) {
  if (text.size() != kEndOfSeconds && (text.size() != kEndOfFraction || text.ends_with(".000000")))
    return std::nullopt;
  TimeSpelling spelling = {};
  text.copy(spelling.data(), text.size());
  if (std::exchange(spelling[kEndOfDate], 'T') != ' ') return std::nullopt;
  return ReadTime(spelling, text.size());
}

std::optional<Timestamp> TimeIn(std::string_view text) {
  if (const std::optional<Timestamp> time = UsualTimeIn(text)) return time;
  // Abseil would also take a count of seconds for a year, and "infinite-future".
  if (text.size() < 4 || text.substr(0, 5).find_first_not_of("0123456789") !=
                             (text.size() > 4 ? 4 : std::string_view::npos))
    return std::nullopt;
  for (const char* format : {"%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d", "%Y-%m-%d%ET%H:%M:%E*S%Ez",
                             "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d %H:%M",
                             "%Y-%m-%d%ET%H:%M", "%Y-%m-%d %H", "%Y-%m-%d%ET%H", "%Y-%m", "%Y"}) {
    absl::Time time;
    if (absl::ParseTime(format, {text.data(), text.size()}, &time, nullptr))
      return Timestamp(std::chrono::microseconds(absl::ToUnixMicros(time)));
  }
  return std::nullopt;
}

// Compares texts, after giving those that are times their usual spelling.
class TimeOrder {
 public:
  int Compare(std::string_view a, std::string_view b) {
    return Usual(a, recent_[0]).value_or(a).compare(Usual(b, recent_[1]).value_or(b));
  }

 private:
  // One side is usually a constant, which need be parsed only once.
  struct Respelled {
    std::string given;
    std::optional<std::string> usual;
  };

  static std::optional<std::string_view> Usual(std::string_view text, Respelled& recent) {
    if (UsualTimeIn(text)) return text;
    if (text != recent.given) {
      const std::optional<Timestamp> time = TimeIn(text);
      recent = {std::string(text), time ? std::optional(TimeText(*time)) : std::nullopt};
    }
    return recent.usual;
  }

  std::array<Respelled, 2> recent_;
};

std::optional<std::int64_t> WholeNumber(double number) {
  constexpr double kLimit = 0x1p63;
  if (number != std::floor(number) || number < -kLimit || number >= kLimit) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

void ReturnBlob(sqlite3_context* context, std::string_view bytes) {
  sqlite3_result_blob64(context, bytes.empty() ? "" : bytes.data(), bytes.size(), SQLITE_TRANSIENT);
}

// As a column of NUMERIC affinity would hold it.
void ReturnNumber(sqlite3_context* context, std::string_view text) {
  std::int64_t integer = 0;
  const char* const end = std::to_address(text.end());
  if (const auto read = std::from_chars(std::to_address(text.begin()), end, integer);
      read.ec == std::errc() && read.ptr == end)
    return sqlite3_result_int64(context, integer);
  double real = 0;
  if (!absl::SimpleAtod({text.data(), text.size()}, &real)) return ReturnText(context, text);
  if (const std::optional<std::int64_t> whole = WholeNumber(real))
    return sqlite3_result_int64(context, *whole);
  sqlite3_result_double(context, real);
}

// SQLite's own spelling has only 15 digits.
std::string RealText(double number) {
  std::array<char, 32> text = {};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

using OwnedValue =
    std::unique_ptr<sqlite3_value,
                    decltype([](sqlite3_value* value) { sqlite3_value_free(value); })>;

}  // namespace

int AddTimeCollation(sqlite3* db) {
  auto order = std::make_unique<TimeOrder>();
  const int code = sqlite3_create_collation_v2(
      db, kTimeCollation, SQLITE_UTF8, order.get(),
      [](void* self, int a_size, const void* a, int b_size, const void* b) noexcept {
        return static_cast<TimeOrder*>(self)->Compare(
            {static_cast<const char*>(a), static_cast<size_t>(a_size)},
            {static_cast<const char*>(b), static_cast<size_t>(b_size)});
      },
      [](void* self) { delete static_cast<TimeOrder*>(self); });
  if (code == SQLITE_OK) std::ignore = order.release();
  return code;
}

std::string_view DeclarationOf(ValueType type) {
  if (type == ValueType::kInt64) return "INTEGER";
  if (type == ValueType::kDouble) return "REAL";
  if (type == ValueType::kNumber) return "NUMERIC";
  if (type == ValueType::kFloats) return "BLOB";
  return type == ValueType::kTime ? "TEXT COLLATE widetable_time" : "TEXT";
}

std::string_view BytesOf(sqlite3_value* value) {
  const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return {bytes, static_cast<size_t>(sqlite3_value_bytes(value))};
}

void ReturnText(sqlite3_context* context, std::string_view text) {
  sqlite3_result_text64(context, text.empty() ? "" : text.data(), text.size(), SQLITE_TRANSIENT,
                        SQLITE_UTF8);
}

void ReturnTime(sqlite3_context* context, Timestamp time) { ReturnText(context, TimeText(time)); }

void ReturnField(sqlite3_context* context, const KeyValue& field) {
  if (const auto* number = std::get_if<std::int64_t>(&field))
    return sqlite3_result_int64(context, *number);
  if (const auto* time = std::get_if<Timestamp>(&field)) return ReturnTime(context, *time);
  ReturnText(context, std::get<std::string>(field));
}

void ReturnCell(sqlite3_context* context, ValueType type, std::string_view bytes) {
  if (bytes == kNullValue) return sqlite3_result_null(context);
  if (type == ValueType::kNumber && Fits(type, bytes)) return ReturnNumber(context, bytes);
  if (type == ValueType::kBytes || type == ValueType::kText || type == ValueType::kNumber)
    return Fits(ValueType::kText, bytes) ? ReturnText(context, bytes) : ReturnBlob(context, bytes);
  if (type == ValueType::kFloats || !Fits(type, bytes)) return ReturnBlob(context, bytes);
  if (type == ValueType::kInt64) return sqlite3_result_int64(context, *DecodeInt64(bytes));
  if (type == ValueType::kDouble) return sqlite3_result_double(context, *DecodeDouble(bytes));
  ReturnTime(context, *DecodeTime(bytes));
}

std::optional<std::int64_t> IntegerOf(sqlite3_value* value) {
  if (sqlite3_value_type(value) == SQLITE_INTEGER) return sqlite3_value_int64(value);
  // Asking for the numeric type converts the value, which SQLite may still need as it is.
  const OwnedValue copy(sqlite3_value_dup(value));
  if (copy == nullptr) throw std::bad_alloc();
  const int type = sqlite3_value_numeric_type(copy.get());
  if (type == SQLITE_INTEGER) return sqlite3_value_int64(copy.get());
  return type == SQLITE_FLOAT ? WholeNumber(sqlite3_value_double(copy.get())) : std::nullopt;
}

std::optional<double> RealOf(sqlite3_value* value) {
  const OwnedValue copy(sqlite3_value_dup(value));
  if (copy == nullptr) throw std::bad_alloc();
  const int type = sqlite3_value_numeric_type(copy.get());
  if (type != SQLITE_INTEGER && type != SQLITE_FLOAT) return std::nullopt;
  return sqlite3_value_double(copy.get());
}

std::optional<Timestamp> TimeOf(sqlite3_value* value) {
  return sqlite3_value_type(value) == SQLITE_TEXT ? TimeIn(BytesOf(value)) : std::nullopt;
}

bool IsShownAs(Timestamp time, sqlite3_value* value) { return TimeText(time) == BytesOf(value); }

std::optional<KeyValue> FieldOf(KeyFormat::Type type, sqlite3_value* value) {
  if (type == KeyFormat::Type::kInt) return IntegerOf(value);
  if (type == KeyFormat::Type::kTime) return TimeOf(value);
  if (sqlite3_value_type(value) != SQLITE_TEXT) return std::nullopt;
  return std::string(BytesOf(value));
}

bool IsShownAs(ValueType type, std::string_view bytes, sqlite3_value* value) {
  const int given = sqlite3_value_type(value);
  // SQLite makes a NULL of what is not a number.
  if (given == SQLITE_NULL)
    return type == ValueType::kDouble && std::isnan(DecodeDouble(bytes).value_or(0));
  if (CellOf(type, value) == bytes) return true;
  double number = 0;
  // An integer has just one spelling, and may be too large to compare as a double.
  std::int64_t integer = 0;
  const absl::string_view text(bytes.data(), bytes.size());
  return type == ValueType::kNumber && (given == SQLITE_INTEGER || given == SQLITE_FLOAT) &&
         Fits(type, bytes) && !absl::SimpleAtoi(text, &integer) &&
         absl::SimpleAtod(text, &number) && number == sqlite3_value_double(value);
}

std::string CellOf(ValueType type, const KeyValue& field) {
  if (const auto* number = std::get_if<std::int64_t>(&field))
    return type == ValueType::kInt64 ? EncodeInt64(*number) : std::to_string(*number);
  if (const auto* time = std::get_if<Timestamp>(&field))
    return type == ValueType::kTime ? EncodeTime(*time) : TimeText(*time);
  return std::get<std::string>(field);
}

std::optional<std::string> CellOf(ValueType type, sqlite3_value* value) {
  const int given = sqlite3_value_type(value);
  if (given == SQLITE_BLOB) return std::string(BytesOf(value));
  if (type == ValueType::kInt64) {
    const std::optional<std::int64_t> number = IntegerOf(value);
    return number ? std::optional(EncodeInt64(*number)) : std::nullopt;
  }
  if (type == ValueType::kDouble) {
    const std::optional<double> number = RealOf(value);
    return number ? std::optional(EncodeDouble(*number)) : std::nullopt;
  }
  if (type == ValueType::kTime) {
    const std::optional<Timestamp> time = TimeOf(value);
    return time ? std::optional(EncodeTime(*time)) : std::nullopt;
  }
  if (type == ValueType::kFloats) return std::nullopt;
  if (type == ValueType::kNumber && given == SQLITE_FLOAT) {
    const double number = sqlite3_value_double(value);
    return std::isfinite(number) ? std::optional(RealText(number)) : std::nullopt;
  }
  return std::string(BytesOf(value));
}

}  // namespace widetable::internal::vtab
