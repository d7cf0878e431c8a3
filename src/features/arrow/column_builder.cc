#include "features/arrow/column_builder.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <memory>
#include <optional>
#include <utility>

#include "common/model/aggregate.h"

namespace widetable::internal {
namespace {

// Absent for an integer that a double would round, such as a long identifier.
std::optional<double> NumberAsDouble(std::string_view text) {
  double number = 0;
  if (!Fits(ValueType::kNumber, text) ||
      std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc())
    return std::nullopt;
  constexpr std::size_t kAlwaysExactDigits = 15;
  if (text.size() <= kAlwaysExactDigits || text.find_first_of(".eE") != std::string_view::npos)
    return number;
  char digits[320];
  const char* end =
      std::to_chars(digits, std::end(digits), number, std::chars_format::fixed, 0).ptr;
  return std::string_view(digits, end) == text ? std::optional(number) : std::nullopt;
}

bool IsAsciiText(std::string_view text) {
  char all = 0;
  for (const char byte : text) all |= byte;
  return (all & 0x80) == 0;
}

}  // namespace

ColumnBuilder::ColumnBuilder(std::string name, ValueType type)
    : name_(std::move(name)), type_(type) {}

OwnedSchema ColumnBuilder::Field() const {
  switch (type_) {
    case ValueType::kText:
      return MakeSchemaNode("u", name_);
    case ValueType::kInt64:
      return MakeSchemaNode("l", name_);
    case ValueType::kDouble:
    case ValueType::kNumber:
      return MakeSchemaNode("g", name_);
    case ValueType::kTime:
      return MakeSchemaNode("tsu:UTC", name_);
    case ValueType::kFloats: {
      std::vector<OwnedSchema> items;
      items.push_back(MakeSchemaNode("f", "item"));
      return MakeSchemaNode("+l", name_, std::move(items));
    }
    case ValueType::kBytes:
      break;
  }
  return MakeSchemaNode("z", name_);
}

void ColumnBuilder::AddNull() {
  buffers_.validity.resize(length_ / 8 + 1, 0xFF);
  buffers_.validity.back() &= static_cast<std::uint8_t>(~(1U << (length_ % 8)));
  ++nulls_;
  if (has_offsets()) {
    AddBytes({});
  } else {
    AddInteger(0);
  }
}

bool ColumnBuilder::AddStored(std::string_view bytes) {
  if (has_offsets()) {
    if (!(type_ == ValueType::kText && IsAsciiText(bytes)) && !Fits(type_, bytes)) return false;
    AddBytes(bytes);
  } else if (type_ == ValueType::kNumber) {
    const std::optional<double> number = NumberAsDouble(bytes);
    if (!number) return false;
    AddInteger(std::bit_cast<std::int64_t>(*number));
  } else {
    if (bytes.size() != sizeof(std::int64_t)) return false;
    AddInteger(BigEndian(bytes).number());
  }
  return true;
}

void ColumnBuilder::AddBytes(std::string_view bytes) {
  buffers_.bytes.insert(buffers_.bytes.end(), bytes.begin(), bytes.end());
  const std::size_t end = buffers_.bytes.size();
  buffers_.offsets.push_back(
      static_cast<std::int32_t>(type_ == ValueType::kFloats ? end / sizeof(float) : end));
  ++length_;
}

OwnedArray ColumnBuilder::Finish() {
  const auto done = std::make_shared<Buffers>(std::exchange(buffers_, {}));
  const std::int64_t length = std::exchange(length_, 0);
  const std::int64_t nulls = std::exchange(nulls_, 0);
  if (nulls > 0) done->validity.resize(length / 8 + 1, 0xFF);
  const void* validity = nulls > 0 ? done->validity.data() : nullptr;
  if (!has_offsets()) return MakeArrayNode(length, nulls, {validity, done->numbers.data()}, done);

  done->bytes.reserve(1);  // Some consumers refuse a null buffer, even an empty one.
  if (type_ != ValueType::kFloats)
    return MakeArrayNode(length, nulls, {validity, done->offsets.data(), done->bytes.data()}, done);
  std::vector<OwnedArray> items;
  items.push_back(MakeArrayNode(done->offsets.back(), 0, {nullptr, done->bytes.data()}, done));
  return MakeArrayNode(length, nulls, {validity, done->offsets.data()}, done, std::move(items));
}

std::vector<OwnedSchema> FieldsOf(const std::vector<ColumnBuilder>& columns) {
  std::vector<OwnedSchema> fields(columns.size());
  std::ranges::transform(columns, fields.begin(), &ColumnBuilder::Field);
  return fields;
}

std::vector<OwnedArray> FinishAll(std::vector<ColumnBuilder>& columns) {
  std::vector<OwnedArray> arrays(columns.size());
  std::ranges::transform(columns, arrays.begin(), &ColumnBuilder::Finish);
  return arrays;
}

}  // namespace widetable::internal
