#ifndef WIDETABLE_COMMON_MODEL_SELECTION_H_
#define WIDETABLE_COMMON_MODEL_SELECTION_H_

#include <cstdint>
#include <memory>

#include "common/model/column_set.h"

namespace widetable::internal {

struct FilterNode;

// What is known about a filter's choice of columns before it sees a row. It lets a read skip all
// other columns, and often do without running the filter at all.
struct Selection {
  static constexpr int64_t kAllVersions = INT64_MAX;

  // The filter's output does not depend on any cell outside these. Null stands for all columns.
  std::shared_ptr<const ColumnSet> columns = nullptr;
  // The same for qualifiers that are chosen in every family. Its ranges have an empty family. At
  // most one of the two is set.
  std::shared_ptr<const ColumnSet> qualifiers = nullptr;
  // Whether the filter does nothing but pass the newest `versions` cells of those columns.
  bool exact = false;
  int64_t versions = kAllVersions;

  bool is_exact_by_columns() const { return exact && qualifiers == nullptr; }

  // The node's members must have their selections already.
  static Selection Of(const FilterNode& node);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_SELECTION_H_
