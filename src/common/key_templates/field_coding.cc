#include "common/key_templates/field_coding.h"

#include <charconv>
#include <chrono>
#include <cstddef>
#include <span>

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

// 0 if `digits` is not a number.
std::uint64_t ReadNumber(std::string_view digits, int base = 10) {
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  return number;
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

std::string ConsumeText(const FieldCoding& coding, std::string_view& key) {
  std::string text;
  if (coding.descending) {
    while (!key.empty() && key.front() != kDescendingTextEnd) {
      text += static_cast<char>(~ReadNumber(Take(key, 2), 16));
    }
    Take(key, 1);
    return text;
  }
  while (!key.empty() && key.front() != coding.terminator) {
    const char byte = Take(key, 1).front();
    const bool escaped = coding.terminator && byte == kKeyEscape;
    text += escaped ? static_cast<char>(ReadNumber(Take(key, 2), 16)) : byte;
  }
  return text;
}

// "-" sorts before the digits, and adding the modulus puts negative numbers in order.
void AppendInt(std::int64_t number, std::string& key) {
  if (number < 0) key += '-';
  AppendDigits(static_cast<std::uint64_t>(number) + (number < 0 ? kIntModulus : 0), kIntDigits,
               key);
}

std::int64_t ConsumeInt(std::string_view& key) {
  const bool negative = key.starts_with('-');
  if (negative) key.remove_prefix(1);
  return static_cast<std::int64_t>(ReadNumber(Take(key, kIntDigits)) -
                                   (negative ? kIntModulus : 0));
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
void ComplementDigits(std::span<char> text) {
  for (char& c : text) {
    if (c >= '0' && c <= '9') c = static_cast<char>('9' - (c - '0'));
  }
}

void AppendTime(const FieldCoding& coding, Timestamp time, std::string& key) {
  chrono::sys_days day = chrono::floor<chrono::days>(time);
  const chrono::hh_mm_ss clock(time - day);
  if (coding.kind == Kind::kWeek) day -= chrono::weekday(day) - chrono::Monday;
  const chrono::year_month_day date(day);

  const std::size_t start = key.size();
  const auto append = [&key](std::uint64_t number, std::size_t width, char after) {
    AppendDigits(number, width, key);
    key += after;
  };
  append(static_cast<int>(date.year()), 4, '-');
  append(static_cast<unsigned>(date.month()), 2, '-');
  append(static_cast<unsigned>(date.day()), 2, 'T');
  append(clock.hours().count(), 2, ':');
  append(clock.minutes().count(), 2, ':');
  append(clock.seconds().count(), 2, '.');
  append(clock.subseconds().count(), 6, 'Z');
  key.resize(start + TimeWidth(coding.kind));
  if (coding.descending) ComplementDigits(std::span(key).subspan(start));
}

std::optional<KeyValue> ConsumeTime(const FieldCoding& coding, std::string_view& key) {
  std::string spelling(Take(key, TimeWidth(coding.kind)));
  if (coding.descending) ComplementDigits(spelling);
  spelling += kEarliestTime.substr(spelling.size());

  std::string_view rest = spelling;
  const auto next = [&rest](std::size_t width) {
    return static_cast<int>(ReadNumber(Take(rest, width + 1).substr(0, width)));
  };
  const chrono::year_month_day date{chrono::year(next(4)), chrono::month(next(2)),
                                    chrono::day(next(2))};
  if (!date.ok()) return std::nullopt;
  Timestamp time = chrono::sys_days(date);
  time += chrono::hours(next(2));
  time += chrono::minutes(next(2));
  time += chrono::seconds(next(2));
  return time + chrono::microseconds(next(6));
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

std::optional<KeyValue> ConsumeField(const FieldCoding& coding, std::string_view& key) {
  switch (coding.kind) {
    case Kind::kText:
      return ConsumeText(coding, key);
    case Kind::kDomain:
      return ReverseLabels(ConsumeText(coding, key));
    case Kind::kInt:
      return coding.descending ? ~ConsumeInt(key) : ConsumeInt(key);
    default:
      return ConsumeTime(coding, key);
  }
}

void AppendDigits(std::uint64_t number, std::size_t width, std::string& key) {
  key.append(width, '0');
  for (auto digit = key.rbegin(); number > 0 && width > 0; number /= 10, --width) {
    *digit++ = static_cast<char>('0' + number % 10);
  }
}

}  // namespace widetable::internal
