#include "features/arrow/column_reader.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "common/base/status.h"
#include "common/model/aggregate.h"
#include "features/arrow/nodes.h"

namespace widetable::internal {
namespace {

constexpr std::int64_t kNanosPerMicro = 1000;
// 2 to the power 63, the least double above every int64.
constexpr double kAboveInt64 = 0x1p63;

// Arrow recommends aligned buffers, but does not promise them.
template <class T>
T ElementAt(const void* buffer, std::int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(buffer) + index * sizeof(T), sizeof(T));
  return value;
}

// A uint64 above the greatest int64 comes back negative.
std::int64_t IntegerAt(char format, const void* buffer, std::int64_t index) {
  switch (format) {
    case 'b':
      return BitIsSet(buffer, index) ? 1 : 0;
    case 'c':
      return ElementAt<std::int8_t>(buffer, index);
    case 'C':
      return ElementAt<std::uint8_t>(buffer, index);
    case 's':
      return ElementAt<std::int16_t>(buffer, index);
    case 'S':
      return ElementAt<std::uint16_t>(buffer, index);
    case 'i':
      return ElementAt<std::int32_t>(buffer, index);
    case 'I':
      return ElementAt<std::uint32_t>(buffer, index);
    default:
      return ElementAt<std::int64_t>(buffer, index);
  }
}

bool IsNullSlot(const ArrowArray& array, std::int64_t slot) {
  return array.null_count != 0 && array.buffers[0] != nullptr && !BitIsSet(array.buffers[0], slot);
}

bool IsOneLetterOf(std::string_view format, std::string_view letters) {
  return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
}

absl::Status UnsupportedArrowType(std::string_view format) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"d:", "decimal"},
      {"e", "float16"},
      {"tt", "time of day"},
      {"tD", "duration"},
      {"ti", "interval"},
      {"+s", "struct"},
      {"+m", "map"},
      {"+u", "union"},
      {"+r", "run-end encoded"},
      {"+v", "list view"},
      {"+", "list of other things than floats"}};
  std::string_view name = "unknown";
  for (const auto& [prefix, known] : kNames) {
    if (!format.starts_with(prefix)) continue;
    name = known;
    break;
  }
  return InvalidArgument(
      "its Arrow type is %s (%s); cast it to an integer, a float, text, bytes, a timestamp or a "
      "list of floats",
      name, Quote(format));
}

}  // namespace

absl::StatusOr<ColumnReader> ColumnReader::For(const ArrowSchema& field) {
  ColumnReader reader;
  const ArrowSchema& values = field.dictionary != nullptr ? *field.dictionary : field;
  if (field.dictionary != nullptr) reader.index_format_ = field.format[0];
  if (values.dictionary != nullptr) return InvalidArgument("it is a dictionary of dictionaries");
  const std::string_view format = values.format;
  const auto set = [&reader](ValueType type, char letter, std::int64_t unit_micros = 1) {
    reader.type_ = type;
    reader.format_ = letter;
    reader.unit_micros_ = unit_micros;
    return reader;
  };
  if (const std::size_t colon = format.find("w:"); colon <= 1)
    std::from_chars(format.data() + colon + 2, format.data() + format.size(), reader.width_);

  if (format == "n") return reader;
  if (IsOneLetterOf(format, "bcCsSiIlL")) return set(ValueType::kInt64, format[0]);
  if (IsOneLetterOf(format, "fg")) return set(ValueType::kDouble, format[0]);
  if (IsOneLetterOf(format, "uU") || format == "vu") return set(ValueType::kText, format[0]);
  if (IsOneLetterOf(format, "zZ") || format == "vz" || format.starts_with("w:"))
    return set(ValueType::kBytes, format[0]);
  if (format == "tdD") return set(ValueType::kTime, 'i', 86'400'000'000);
  if (format.starts_with("tss:")) return set(ValueType::kTime, 'l', 1'000'000);
  if (format.starts_with("tsm:") || format == "tdm") return set(ValueType::kTime, 'l', 1000);
  if (format.starts_with("tsu:")) return set(ValueType::kTime, 'l', 1);
  if (format.starts_with("tsn:")) return set(ValueType::kTime, 'l', 0);
  if ((format == "+l" || format == "+L" || format.starts_with("+w:")) && values.n_children == 1 &&
      IsOneLetterOf(values.children[0]->format, "fg")) {
    reader.item_format_ = values.children[0]->format[0];
    return set(ValueType::kFloats, format == "+l" ? 'i' : format == "+L" ? 'l' : 'w');
  }
  return UnsupportedArrowType(format);
}

bool ColumnReader::ConvertsTo(ValueType target) const {
  if (!type_ || type_ == target) return true;
  const bool numeric = type_ == ValueType::kInt64 || type_ == ValueType::kDouble;
  switch (target) {
    case ValueType::kInt64:
    case ValueType::kDouble:
      return numeric;
    case ValueType::kNumber:
      return numeric || type_ == ValueType::kText;
    case ValueType::kText:
    case ValueType::kBytes:
      return type_ == ValueType::kText || type_ == ValueType::kBytes;
    default:
      return false;
  }
}

std::optional<ColumnReader::Slot> ColumnReader::Find(std::int64_t index) const {
  Slot slot = array_->offset + index;
  if (!type_ || IsNullSlot(*array_, slot)) return std::nullopt;
  if (index_format_ == 0) return slot;
  slot = values().offset + IntegerAt(index_format_, array_->buffers[1], slot);
  return IsNullSlot(values(), slot) ? std::nullopt : std::optional(slot);
}

absl::StatusOr<std::int64_t> ColumnReader::Integer(Slot slot) const {
  if (type_ == ValueType::kDouble) {
    const double real = *Real(slot);
    if (real >= -kAboveInt64 && real < kAboveInt64 && std::trunc(real) == real)
      return static_cast<std::int64_t>(real);
    return InvalidArgument("%.17g is not an int64", real);
  }
  const std::int64_t number = IntegerAt(format_, values().buffers[1], slot);
  if (format_ == 'L' && number < 0)
    return InvalidArgument("%d is too large for an int64", static_cast<std::uint64_t>(number));
  return number;
}

absl::StatusOr<double> ColumnReader::Real(Slot slot) const {
  if (format_ == 'g') return ElementAt<double>(values().buffers[1], slot);
  if (format_ == 'f') return static_cast<double>(ElementAt<float>(values().buffers[1], slot));
  WT_ASSIGN_OR_RETURN(const std::int64_t number, Integer(slot));
  const auto real = static_cast<double>(number);
  if (real < kAboveInt64 && static_cast<std::int64_t>(real) == number) return real;
  return InvalidArgument("a double cannot hold %d exactly", number);
}

absl::StatusOr<Timestamp> ColumnReader::TimeAtOrBefore(Slot slot) const {
  const std::int64_t count = IntegerAt(format_, values().buffers[1], slot);
  std::int64_t micros = 0;
  if (unit_micros_ == 0) {
    micros = count / kNanosPerMicro - (count % kNanosPerMicro < 0 ? 1 : 0);
  } else if (__builtin_mul_overflow(count, unit_micros_, &micros)) {
    return InvalidArgument("the time is too far from 1970 to be counted in microseconds");
  }
  return Timestamp(std::chrono::microseconds(micros));
}

absl::StatusOr<Timestamp> ColumnReader::Time(Slot slot) const {
  if (unit_micros_ == 0 && IntegerAt(format_, values().buffers[1], slot) % kNanosPerMicro != 0)
    return InvalidArgument("the time is finer than a microsecond; round it first");
  return TimeAtOrBefore(slot);
}

std::string_view ColumnReader::Bytes(Slot slot) const {
  const void* const* buffers = values().buffers;
  const auto part = [](const void* buffer, std::int64_t start, std::int64_t size) {
    return size == 0 ? std::string_view("")
                     : std::string_view(static_cast<const char*>(buffer) + start, size);
  };
  if (format_ == 'w') return part(buffers[1], slot * width_, width_);
  if (format_ == 'v') {
    // Four int32: the length, and then either the bytes, or a prefix, a buffer and an offset.
    constexpr std::int32_t kMostInlineBytes = 12;
    const auto word = [&](int i) { return ElementAt<std::int32_t>(buffers[1], 4 * slot + i); };
    return word(0) <= kMostInlineBytes ? part(buffers[1], 16 * slot + 4, word(0))
                                       : part(buffers[2 + word(2)], word(3), word(0));
  }
  const char offsets = format_ == 'u' || format_ == 'z' ? 'i' : 'l';
  const std::int64_t start = IntegerAt(offsets, buffers[1], slot);
  return part(buffers[2], start, IntegerAt(offsets, buffers[1], slot + 1) - start);
}

absl::StatusOr<std::string_view> ColumnReader::Floats(Slot slot) {
  const ArrowArray& items = *values().children[0];
  const auto start_of = [&](Slot list) {
    return items.offset +
           (format_ == 'w' ? list * width_ : IntegerAt(format_, values().buffers[1], list));
  };
  const std::int64_t first = start_of(slot);
  const std::int64_t count = start_of(slot + 1) - first;
  scratch_.resize(count * sizeof(float));
  for (std::int64_t i = 0; i < count; ++i) {
    if (IsNullSlot(items, first + i)) return InvalidArgument("item %d of the list is null", i);
    float item = 0;
    if (item_format_ == 'f') {
      item = ElementAt<float>(items.buffers[1], first + i);
    } else {
      const auto wide = ElementAt<double>(items.buffers[1], first + i);
      item = static_cast<float>(wide);
      if (static_cast<double>(item) != wide && !std::isnan(wide)) {
        return InvalidArgument("a 32-bit float cannot hold %.17g exactly; cast the list to float32",
                               wide);
      }
    }
    std::memcpy(scratch_.data() + i * sizeof(float), &item, sizeof(float));
  }
  return std::string_view(scratch_);
}

absl::StatusOr<std::string_view> ColumnReader::NumberText(Slot slot) {
  scratch_.resize(32);
  char* const first = scratch_.data();
  char* const last = first + scratch_.size();
  if (type_ == ValueType::kInt64) {
    WT_ASSIGN_OR_RETURN(const std::int64_t number, Integer(slot));
    return std::string_view(first, std::to_chars(first, last, number).ptr);
  }
  const double real = *Real(slot);
  if (!std::isfinite(real)) return InvalidArgument("%g does not fit the type number", real);
  return std::string_view(first, std::to_chars(first, last, real).ptr);
}

absl::StatusOr<std::string_view> ColumnReader::Stored(Slot slot, ValueType target) {
  std::int64_t bits = 0;
  if (target == ValueType::kInt64) {
    WT_ASSIGN_OR_RETURN(bits, Integer(slot));
  } else if (target == ValueType::kDouble) {
    WT_ASSIGN_OR_RETURN(const double real, Real(slot));
    bits = std::bit_cast<std::int64_t>(real);
  } else if (target == ValueType::kTime) {
    WT_ASSIGN_OR_RETURN(const Timestamp time, Time(slot));
    bits = time.time_since_epoch().count();
  } else if (target == ValueType::kFloats) {
    return Floats(slot);
  } else if (type_ == ValueType::kInt64 || type_ == ValueType::kDouble) {
    return NumberText(slot);
  } else {
    const std::string_view bytes = Bytes(slot);
    if (Fits(target, bytes)) return bytes;
    return InvalidArgument("%s does not fit the type %s", Quote(bytes), NameOf(target));
  }
  std::memcpy(word_, BigEndian(bits).bytes().data(), sizeof(word_));
  return std::string_view(word_, sizeof(word_));
}

}  // namespace widetable::internal
