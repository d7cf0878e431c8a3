#include "common/key_templates/field_coding.h"

#include <chrono>
#include <cstddef>
#include <memory>
#include <variant>

#include "absl/base/attributes.h"
#include "common/base/coding.h"

namespace widetable::internal {
namespace {

namespace chrono = std::chrono;
using Kind = FieldCoding::Kind;

constexpr std::string_view kHexDigits = "0123456789ABCDEF";
// Above every hex digit, so that in descending order a text comes after its extensions.
constexpr char kDescendingTextEnd = '~';

constexpr std::size_t kIntDigits = 19;
constexpr std::uint64_t kIntModulus = 10'000'000'000'000'000'000U;

// A time is spelled in this format, cut to the field's precision. When a key is parsed, the missing
// rest is taken from this string.
constexpr std::string_view kEarliestTime = "0000-01-01T00:00:00.000000Z";

std::string_view Take(std::string_view& text, std::size_t size) {
  const std::string_view front = text.substr(0, size);
  text.remove_prefix(front.size());
  return front;
}

// Eight bytes of a spelling, which are checked at once. A scan in SQL reads every row's key.
class DigitWord {
 public:
  // `text` must have a digit wherever `shape` has one, and be equal to it elsewhere.
  ABSL_ATTRIBUTE_ALWAYS_INLINE DigitWord(const char* text, const char* shape, bool complemented) {
    std::uint64_t places = 0;  // The lowest bit of each byte that is a digit.
    std::uint64_t zeros = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      const bool digit = shape[i] >= '0' && shape[i] <= '9';
      places |= std::uint64_t{digit ? 1U : 0U} << 8 * i;
      zeros |= std::uint64_t{static_cast<std::uint8_t>(digit ? '0' : shape[i])} << 8 * i;
    }
    digits_ = LoadFixed<std::uint64_t>(text) ^ zeros;
    // A byte that is above what it may be, 9 or 0, gets its high bit set.
    ok_ = (((digits_ + 0x7f7f7f7f7f7f7f7f - 9 * places) | digits_) & 0x8080808080808080) == 0;
    if (complemented) digits_ = 9 * places - digits_;
  }

  bool ok() const { return ok_; }
  // The number in two bytes from `offset` on, or in all eight.
  int Pair(int offset) const { return static_cast<int>(pairs() >> 8 * offset & 0xff); }
  std::uint64_t Number() const {
    const std::uint64_t even = pairs() & 0x00ff00ff00ff00ff;
    const std::uint64_t fours = (100 * even + (even >> 16)) & 0x0000ffff0000ffff;
    return (10'000 * fours + (fours >> 32)) & 0xffffffff;
  }

 private:
  std::uint64_t pairs() const { return 10 * digits_ + (digits_ >> 8); }

  std::uint64_t digits_;
  bool ok_;
};

// `text` is as long as a TimeSpelling.
std::optional<Timestamp> ReadWholeTime(const char* text, bool complemented) {
  const DigitWord month(text, "0000-00-", complemented);
  const DigitWord minute(text + 8, "00T00:00", complemented);
  const DigitWord second(text + 16, ":00.0000", complemented);
  const DigitWord micros(text + 19, ".000000Z", complemented);
  const chrono::year_month_day date{chrono::year(100 * month.Pair(0) + month.Pair(2)),
                                    chrono::month(month.Pair(5)), chrono::day(minute.Pair(0))};
  if (!month.ok() || !minute.ok() || !second.ok() || !micros.ok() || !date.ok() ||
      date.year() < chrono::year(1) || minute.Pair(3) > 23 || minute.Pair(6) > 59 ||
      second.Pair(1) > 59) {
    return std::nullopt;
  }
  return chrono::sys_days(date) + chrono::hours(minute.Pair(3)) + chrono::minutes(minute.Pair(6)) +
         chrono::seconds(second.Pair(1)) + chrono::microseconds(micros.Number() / 10);
}

std::optional<char> ConsumeHex(std::string_view& key) {
  if (key.size() < 2) return std::nullopt;
  const std::size_t high = kHexDigits.find(key[0]);
  const std::size_t low = kHexDigits.find(key[1]);
  if (high == std::string_view::npos || low == std::string_view::npos) return std::nullopt;
  key.remove_prefix(2);
  return static_cast<char>(high << 4 | low);
}

void AppendHex(char byte, std::string& key) {
  key += kHexDigits[static_cast<unsigned char>(byte) >> 4];
  key += kHexDigits[byte & 0xf];
}

// Its own inverse.
std::string ReverseLabels(std::string_view domain) {
  std::string reversed;
  for (std::size_t dot = domain.rfind('.'); dot != std::string_view::npos;
       dot = domain.rfind('.')) {
    reversed.append(domain.substr(dot + 1)).push_back('.');
    domain = domain.substr(0, dot);
  }
  return reversed.append(domain);
}

void AppendText(const FieldCoding& coding, std::string_view text, std::string& key) {
  if (coding.descending) {
    for (const char byte : text) AppendHex(static_cast<char>(~byte), key);
    key += kDescendingTextEnd;
    return;
  }
  for (const char byte : text) {
    if (coding.terminator && (byte == *coding.terminator || byte == kKeyEscape)) {
      key += kKeyEscape;
      AppendHex(byte, key);
    } else {
      key += byte;
    }
  }
}

bool ConsumeText(const FieldCoding& coding, std::string_view& key, std::string& text) {
  text.clear();
  if (coding.descending) {
    while (const std::optional<char> byte = ConsumeHex(key)) text += static_cast<char>(~*byte);
    return Take(key, 1).starts_with(kDescendingTextEnd);
  }
  if (!coding.terminator) text = Take(key, key.size());
  while (!key.empty() && key.front() != *coding.terminator) {
    char byte = Take(key, 1).front();
    if (byte == kKeyEscape) {
      const std::optional<char> escaped = ConsumeHex(key);
      if (escaped != kKeyEscape && escaped != coding.terminator) return false;
      byte = *escaped;
    }
    text += byte;
  }
  return true;
}

// "-" sorts before the digits, and adding the modulus puts negative numbers in order.
void AppendInt(std::int64_t number, std::string& key) {
  if (number < 0) key += '-';
  AppendDigits(static_cast<std::uint64_t>(number) + (number < 0 ? kIntModulus : 0), kIntDigits,
               key);
}

std::optional<std::int64_t> ConsumeInt(std::string_view& key) {
  const bool negative = key.starts_with('-');
  if (negative) key.remove_prefix(1);
  if (key.size() < kIntDigits) return std::nullopt;
  // The first two words overlap.
  const char* const text = std::to_address(Take(key, kIntDigits).begin());
  const DigitWord high(text, "00000000", false);
  const DigitWord middle(text + 3, "00000000", false);
  const DigitWord low(text + 11, "00000000", false);
  if (!high.ok() || !middle.ok() || !low.ok()) return std::nullopt;
  constexpr std::uint64_t kWord = 100'000'000;
  const std::uint64_t spelled =
      (high.Number() / 100'000 * kWord + middle.Number()) * kWord + low.Number();
  constexpr std::uint64_t kHalf = std::uint64_t{1} << 63;
  if (negative ? spelled < kIntModulus - kHalf : spelled >= kHalf) return std::nullopt;
  return static_cast<std::int64_t>(spelled - (negative ? kIntModulus : 0));
}

std::size_t TimeWidth(Kind kind) {
  switch (kind) {
    case Kind::kYear:
      return kEarliestTime.find('-');
    case Kind::kMonth:
      return kEarliestTime.rfind('-');
    case Kind::kWeek:
    case Kind::kDay:
      return kEarliestTime.find('T');
    case Kind::kHour:
      return kEarliestTime.find(':');
    case Kind::kMinute:
      return kEarliestTime.rfind(':');
    case Kind::kSecond:
      return kEarliestTime.find('.');
    default:
      return kEarliestTime.size();
  }
}

// Takes each digit from 9, which reverses the order of spellings of one width.
void ComplementDigits(TimeSpelling& text) {
  for (char& c : text) {
    const auto digit = static_cast<std::uint8_t>(c - '0');
    c = digit <= 9 ? static_cast<char>('9' - digit) : c;
  }
}

void AppendTime(const FieldCoding& coding, Timestamp time, std::string& key) {
  if (coding.kind == Kind::kWeek)
    time -= chrono::weekday(chrono::floor<chrono::days>(time)) - chrono::Monday;
  TimeSpelling spelling = SpellTime(time);
  if (coding.descending) ComplementDigits(spelling);
  key.append(spelling.data(), TimeWidth(coding.kind));
}

std::optional<Timestamp> ConsumeTime(const FieldCoding& coding, std::string_view& key) {
  const std::size_t width = TimeWidth(coding.kind);
  if (key.size() < width) return std::nullopt;
  if (coding.kind == Kind::kTime)
    return ReadWholeTime(std::to_address(Take(key, width).begin()), coding.descending);
  TimeSpelling spelling = {};
  Take(key, width).copy(spelling.data(), width);
  if (coding.descending) ComplementDigits(spelling);
  const std::optional<Timestamp> time = ReadTime(spelling, width);
  if (time && coding.kind == Kind::kWeek &&
      chrono::weekday(chrono::floor<chrono::days>(*time)) != chrono::Monday) {
    return std::nullopt;
  }
  return time;
}

}  // namespace

KeyFormat::Type FieldCoding::type() const {
  if (kind == Kind::kText || kind == Kind::kDomain) return KeyFormat::Type::kText;
  return kind == Kind::kInt ? KeyFormat::Type::kInt : KeyFormat::Type::kTime;
}

bool FitsInKey(Timestamp time) {
  constexpr chrono::sys_days kFirst = chrono::year(1) / 1 / 1;  // A Monday.
  constexpr chrono::sys_days kEnd = chrono::year(10'000) / 1 / 1;
  return kFirst <= time && time < kEnd;
}

void AppendField(const FieldCoding& coding, const KeyValue& value, std::string& key) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (coding.kind == Kind::kDomain) {
      AppendText(coding, ReverseLabels(*text), key);
    } else {
      AppendText(coding, *text, key);
    }
  } else if (const auto* number = std::get_if<std::int64_t>(&value)) {
    AppendInt(coding.descending ? ~*number : *number, key);
  } else {
    AppendTime(coding, std::get<Timestamp>(value), key);
  }
}

bool ConsumeField(const FieldCoding& coding, std::string_view& key, KeyValue& value) {
  if (coding.type() == KeyFormat::Type::kText) {
    if (!std::holds_alternative<std::string>(value)) value = std::string();
    auto& text = std::get<std::string>(value);
    if (!ConsumeText(coding, key, text)) return false;
    if (coding.kind == Kind::kDomain) text = ReverseLabels(text);
  } else if (coding.kind == Kind::kInt) {
    const std::optional<std::int64_t> number = ConsumeInt(key);
    if (!number) return false;
    value = coding.descending ? ~*number : *number;
  } else {
    const std::optional<Timestamp> time = ConsumeTime(coding, key);
    if (!time) return false;
    value = *time;
  }
  return true;
}

TimeSpelling SpellTime(Timestamp time) {
  const chrono::sys_days day = chrono::floor<chrono::days>(time);
  const chrono::hh_mm_ss clock(time - day);
  const chrono::year_month_day date(day);
  TimeSpelling spelling = {};
  kEarliestTime.copy(spelling.data(), spelling.size());
  const auto put = [&spelling](std::size_t end, auto number) {
    spelling[end - 2] = static_cast<char>('0' + number / 10);
    spelling[end - 1] = static_cast<char>('0' + number % 10);
  };
  const int year = static_cast<int>(date.year());
  const auto micros = static_cast<unsigned>(clock.subseconds().count());
  put(2, year / 100);
  put(4, year % 100);
  put(7, static_cast<unsigned>(date.month()));
  put(10, static_cast<unsigned>(date.day()));
  put(13, clock.hours().count());
  put(16, clock.minutes().count());
  put(19, clock.seconds().count());
  put(22, micros / 10'000);
  put(24, micros / 100 % 100);
  put(26, micros % 100);
  return spelling;
}

std::optional<Timestamp> ReadTime(TimeSpelling spelling, std::size_t width) {
  if (width < spelling.size()) kEarliestTime.copy(&spelling[width], spelling.size(), width);
  return ReadWholeTime(spelling.data(), /*complemented=*/false);
}

void AppendDigits(std::uint64_t number, std::size_t width, std::string& key) {
  key.append(width, '0');
  for (auto digit = key.rbegin(); number > 0 && width > 0; number /= 10, --width) {
    *digit++ = static_cast<char>('0' + number % 10);
  }
}

}  // namespace widetable::internal
