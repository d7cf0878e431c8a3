#ifndef WIDETABLE_ENGINE_TABLE_READING_H_
#define WIDETABLE_ENGINE_TABLE_READING_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "base/hash.h"
#include "base/ids.h"
#include "model/entry.h"
#include "model/filter_node.h"
#include "sstable/sorted_file.h"
#include "tablet/row_fold.h"
#include "tablet/tablet.h"
#include "tablet/view.h"
#include "wal/timeline.h"

namespace widetable::internal {

// A table, as a handle names it.
struct TableName {
  TableId id{};
  std::string name = {};
};

// One table at one moment.
struct TableReading {
  std::shared_ptr<const View> view = nullptr;
  const TableState* table = nullptr;
  Moment moment = {};

  FoldRules fold_rules() const { return FoldRules::ForReading(table->definition, moment.time); }
};

// The NotFound for a handle whose table is gone.
absl::Status TableDropped(std::string_view name);

// Null if the filter is.
FamilyTest FamiliesOf(const FilterNode* filter);

// Gives `row` the sources of one row. Returns the tablet that it looked in, if it got that far.
const Tablet* LookUp(const TableReading& reading, const HashedKey& key, const FamilyTest& families,
                     ReadContext& context, RowFold& row);

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_TABLE_READING_H_
