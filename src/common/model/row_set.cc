#include "widetable/row_set.h"

namespace widetable {

RowSet::RowSet(RowRange range) { ranges_.push_back(std::move(range)); }

RowSet RowSet::Keys(std::vector<std::string> keys) {
  RowSet rows;
  rows.keys_ = std::move(keys);
  return rows;
}

RowSet& RowSet::AddKey(std::string_view key) & {
  keys_.emplace_back(key);
  return *this;
}

RowSet& RowSet::AddRange(RowRange range) & {
  ranges_.push_back(std::move(range));
  return *this;
}

}  // namespace widetable
