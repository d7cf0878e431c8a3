// Finding, checking and storing the types of columns.
#ifndef WIDETABLE_COMMON_MODEL_VALUE_TYPE_H_
#define WIDETABLE_COMMON_MODEL_VALUE_TYPE_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "common/base/coding.h"
#include "widetable/encoding.h"
#include "widetable/key_format.h"
#include "widetable/schema.h"

namespace widetable::internal {

// The order of a checked schema's types: by family, with the family's own first.
bool TypePrecedes(const ColumnType& a, const ColumnType& b);

// The column's own entry among the sorted `types`, or else its family's, or else null.
const ColumnType* FindType(std::span<const ColumnType> types, std::string_view family,
                           std::string_view qualifier);

// The type of a column that holds the same values as a key's field.
inline ValueType ValueTypeOf(KeyFormat::Type field) {
  if (field == KeyFormat::Type::kText) return ValueType::kText;
  return field == KeyFormat::Type::kInt ? ValueType::kInt64 : ValueType::kTime;
}

// "f:q" or "f", for messages.
std::string ColumnTitle(const ColumnType& type);

// Whether a column of the type may have a cell with these bytes.
inline bool Admits(ValueType type, std::string_view bytes) {
  return Fits(type, bytes) || bytes == kNullValue;
}

// The InvalidArgument for a write that does not fit the declared type.
absl::Status Misfit(const ColumnType& type, std::string_view qualifier, std::string_view value);

void AppendColumnType(std::string& out, const ColumnType& type);
ColumnType ReadColumnType(ByteReader& in);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_VALUE_TYPE_H_
