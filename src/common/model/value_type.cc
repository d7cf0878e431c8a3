#include "common/model/value_type.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <utility>

#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/base/utf8.h"

namespace widetable {
namespace {

// In the order of the enumerators.
constexpr std::array<std::string_view, 7> kValueTypeNames = {"bytes", "text",   "int64", "double",
                                                             "time",  "floats", "number"};

bool IsJsonNumber(std::string_view text) {
  const auto take = [&text](char wanted) {
    if (!text.starts_with(wanted)) return false;
    text.remove_prefix(1);
    return true;
  };
  const auto take_digits = [&text] {
    const size_t before = text.size();
    while (!text.empty() && text.front() >= '0' && text.front() <= '9') text.remove_prefix(1);
    return text.size() < before;
  };
  take('-');
  if (!take('0') && !take_digits()) return false;
  if (take('.') && !take_digits()) return false;
  if (!take('e') && !take('E')) return text.empty();
  if (!take('+')) take('-');
  return take_digits() && text.empty();
}

}  // namespace

bool Fits(ValueType type, std::string_view bytes) {
  switch (type) {
    case ValueType::kBytes:
      return true;
    case ValueType::kText:
      return internal::IsUtf8(bytes);
    case ValueType::kInt64:
    case ValueType::kDouble:
    case ValueType::kTime:
      return bytes.size() == sizeof(int64_t);
    case ValueType::kFloats:
      return bytes.size() % sizeof(float) == 0;
    case ValueType::kNumber:
      return IsJsonNumber(bytes);
  }
  return false;
}

std::string_view NameOf(ValueType type) {
  const auto index = static_cast<size_t>(type);
  return index < kValueTypeNames.size() ? kValueTypeNames[index] : "invalid";
}

std::optional<ValueType> ValueTypeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kValueTypeNames, name);
  if (found == kValueTypeNames.end()) return std::nullopt;
  return static_cast<ValueType>(found - kValueTypeNames.begin());
}

const Family* TableSchema::FindFamily(std::string_view name) const {
  const auto found = std::ranges::find(families, name, &Family::name);
  return found != families.end() ? &*found : nullptr;
}

ValueType TableSchema::TypeOf(std::string_view family, std::string_view qualifier) const {
  // A stored schema's types are sorted, and then this finds a column's own.
  const ColumnType* found = internal::FindType(types, family, qualifier);
  if (found != nullptr && found->qualifier && found->family == family) return found->type;
  found = nullptr;
  for (const ColumnType& type : types) {
    if (type.qualifier ? *type.qualifier != qualifier : found != nullptr) continue;
    if (type.family == family) found = &type;
  }
  if (found != nullptr) return found->type;
  const Family* named = FindFamily(family);
  const bool holds_numbers = named != nullptr && named->aggregation != Aggregation::kNone &&
                             named->aggregation != Aggregation::kDistinctCount;
  return holds_numbers ? ValueType::kInt64 : ValueType::kBytes;
}

namespace internal {

bool TypePrecedes(const ColumnType& a, const ColumnType& b) {
  return std::tie(a.family, a.qualifier) < std::tie(b.family, b.qualifier);
}

const ColumnType* FindType(std::span<const ColumnType> types, std::string_view family,
                           std::string_view qualifier) {
  const auto of_family = std::ranges::equal_range(
      types, family, {}, [](const ColumnType& type) { return std::string_view(type.family); });
  const auto own = std::ranges::partition_point(of_family, [&](const ColumnType& type) {
    return !type.qualifier || *type.qualifier < qualifier;
  });
  if (own != of_family.end() && own->qualifier == qualifier) return &*own;
  return !of_family.empty() && !of_family.front().qualifier ? &of_family.front() : nullptr;
}

std::string ColumnTitle(const ColumnType& type) {
  return Quote(type.qualifier ? type.family + ':' + *type.qualifier : type.family);
}

absl::Status Misfit(const ColumnType& type, std::string_view qualifier, std::string_view value) {
  std::string_view wanted = "8 bytes";
  if (type.type == ValueType::kText) wanted = "UTF-8";
  if (type.type == ValueType::kFloats) wanted = "a multiple of 4 bytes";
  if (type.type == ValueType::kNumber) wanted = "a number as JSON spells it";
  return InvalidArgument("%s:%s has the type %s, and %s is not %s", type.family, Quote(qualifier),
                         NameOf(type.type), Quote(value), wanted);
}

void AppendColumnType(std::string& out, const ColumnType& type) {
  AppendSized(out, type.family);
  AppendVarint(out, type.qualifier ? 1 : 0);
  if (type.qualifier) AppendSized(out, *type.qualifier);
  AppendVarint(out, static_cast<uint64_t>(type.type));
  AppendVarint(out, type.noted ? 1 : 0);
}

ColumnType ReadColumnType(ByteReader& in) {
  ColumnType type = {.family = std::string(in.Sized())};
  if (in.Varint(1) == 1) type.qualifier = in.Sized();
  type.type = static_cast<ValueType>(in.Varint(static_cast<uint64_t>(ValueType::kNumber)));
  type.noted = in.Varint(1) == 1;
  return type;
}

}  // namespace internal
}  // namespace widetable
