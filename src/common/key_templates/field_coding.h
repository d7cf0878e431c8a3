// How one value is spelled in a key. Stored keys depend on these spellings, so they never change.
#ifndef WIDETABLE_COMMON_KEY_TEMPLATES_FIELD_CODING_H_
#define WIDETABLE_COMMON_KEY_TEMPLATES_FIELD_CODING_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "widetable/key_format.h"

namespace widetable::internal {

// Begins an escaped byte in text, so it cannot be the terminator.
inline constexpr char kKeyEscape = '%';

struct FieldCoding {
  // Times come last, from the coarsest to the finest.
  enum class Kind : std::uint8_t {
    kText,
    kDomain,
    kInt,
    kYear,
    kMonth,
    kWeek,
    kDay,
    kHour,
    kMinute,
    kSecond,
    kTime,
  };

  KeyFormat::Type type() const;
  // Whether the spelling has no end of its own, and runs up to `terminator` or the end of the key.
  bool open_ended() const { return type() == KeyFormat::Type::kText && !descending; }

  Kind kind = Kind::kText;
  bool descending = false;
  // The byte that follows an open-ended field, and is therefore escaped inside it.
  std::optional<char> terminator = std::nullopt;
};

// Whether `time` has a spelling: whether it lies in the years 1 to 9999.
bool FitsInKey(Timestamp time);

// `value` has the coding's type and, if it is a time, fits.
void AppendField(const FieldCoding& coding, const KeyValue& value, std::string& key);

// Reads a field off the front of `key`. False unless AppendField could have written it. It reuses
// the memory of `value`, since a scan calls it for every row.
bool ConsumeField(const FieldCoding& coding, std::string_view& key, KeyValue& value);

// "2013-12-31T14:30:00.000000Z", without a zero byte.
using TimeSpelling = std::array<char, 27>;
// `time` must fit.
TimeSpelling SpellTime(Timestamp time);
// The earliest time that fits and whose spelling begins with the first `width` bytes, if any.
std::optional<Timestamp> ReadTime(TimeSpelling spelling, std::size_t width);

// Appends `number` in exactly `width` decimal digits.
void AppendDigits(std::uint64_t number, std::size_t width, std::string& key);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_KEY_TEMPLATES_FIELD_CODING_H_
