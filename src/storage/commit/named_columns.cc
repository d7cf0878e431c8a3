#include "storage/commit/named_columns.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "common/model/key_range.h"

namespace widetable::internal {

NamedColumns::NamedColumns(const TableReading& reading, const HashedKey& key,
                           std::span<const Operation> operations)
    : row_(reading.fold_rules(), context_) {
  const auto named = [&operations](std::string_view family) {
    return std::ranges::binary_search(operations, family, {}, &Operation::family);
  };
  LookUp(reading, key, named, context_, row_);
  // With several parts, one may delete any number of another's columns. The fold must not step
  // over those.
  if (row_.parts().size() > 1) {
    std::vector<ColumnSet::Range> ranges;
    ranges.reserve(operations.size());
    for (const Operation& operation : operations) {
      ranges.push_back(ColumnSet::Range::Of(operation.family,
                                            {operation.qualifier, Successor(operation.qualifier)}));
    }
    row_.LimitTo(columns_.emplace(std::move(ranges)));
  }
  cells_ = &row_.Open();
}

}  // namespace widetable::internal
