#include "tools/import/number_census.h"

#include <algorithm>

#include "common/model/value_type.h"

namespace widetable::internal {

void NumberCensus::Add(const Record& record, std::string_view default_family) {
  Column* before = &line_start_;
  for (const RecordCell& cell : record.cells) {
    if (cell.value.empty()) continue;
    Column* column = before->next;
    if (column == nullptr || !column->Has(cell)) [[unlikely]] {
      column = before->next = FindOrAdd(cell.family.value_or(default_family), cell.qualifier);
      if (column == nullptr) continue;
      column->in_default_family = column->name.family == default_family;
    }
    column->numeric = column->numeric && Admits(ValueType::kNumber, cell.value);
    before = column;
  }
}

NumberCensus::Column* NumberCensus::FindOrAdd(std::string_view family, std::string_view qualifier) {
  // Qualifiers may be data, and then there is no end to them.
  constexpr std::size_t kMaxBytes = std::size_t{16} << 20;
  constexpr std::size_t kBytesPerColumn = 128;
  sought_.assign(family).append(1, ':').append(qualifier);
  if (const auto found = columns_.find(sought_); found != columns_.end()) return &found->second;
  if (bytes_ >= kMaxBytes) return nullptr;
  bytes_ += kBytesPerColumn + 2 * sought_.size();
  Column& column = columns_[sought_];
  column.name = {.family = std::string(family), .qualifier = std::string(qualifier)};
  return &column;
}

std::vector<ColumnType> NumberCensus::Types() const {
  std::vector<ColumnType> types;
  types.reserve(columns_.size());
  for (const auto& [key, column] : columns_) {
    types.push_back({column.name.family, column.name.qualifier,
                     column.numeric ? ValueType::kNumber : ValueType::kText, /*noted=*/true});
  }
  std::ranges::sort(types, TypePrecedes);
  return types;
}

}  // namespace widetable::internal
