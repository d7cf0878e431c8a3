#ifndef WIDETABLE_COMMON_MODEL_INDEXED_COLUMN_H_
#define WIDETABLE_COMMON_MODEL_INDEXED_COLUMN_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/model/column_set.h"
#include "common/model/key_range.h"

namespace widetable::internal {

// What a synchronous index is on.
struct IndexedColumn {
  IndexedColumn(std::string index_name, std::string family_name, std::string qualifier_name,
                bool is_unique)
      : name(std::move(index_name)),
        family(std::move(family_name)),
        qualifier(std::move(qualifier_name)),
        unique(is_unique),
        columns(std::make_shared<const ColumnSet>(
            std::vector{ColumnSet::Range::Of(family, {qualifier, Successor(qualifier)})})) {}

  std::string name;
  std::string family;
  std::string qualifier;
  bool unique;
  // Whether it has an entry for each row. Until then it has one only for the rows that have been
  // written since it was created, or that the fill has reached.
  bool filled = false;
  // Whether a salvage has emptied it since it was first filled.
  bool emptied = false;
  std::shared_ptr<const ColumnSet> columns;  // Just that column.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_INDEXED_COLUMN_H_
