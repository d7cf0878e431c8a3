#ifndef WIDETABLE_STORAGE_READ_TABLE_READING_H_
#define WIDETABLE_STORAGE_READ_TABLE_READING_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/model/entry.h"
#include "common/model/filter_node.h"
#include "common/model/moment.h"
#include "storage/memtable/visible_rows.h"
#include "storage/read/row_fold.h"
#include "storage/sstable/sorted_file.h"
#include "storage/version/tablet.h"
#include "storage/version/view.h"

namespace widetable::internal {

// A table, as a handle names it.
struct TableName {
  TableId id{};
  std::string name = {};
};

// Writes that are not committed yet, for reads that must see them. They are the newest source.
struct PendingWrites {
  std::shared_ptr<const Memtable> memtable = nullptr;
  Sequence visible{};
};

// One table at one moment.
struct TableReading {
  std::shared_ptr<const View> view = nullptr;
  const TableState* table = nullptr;
  Moment moment = {};

  // Set if it comes from a snapshot. It is for the view's newest memtable.
  std::shared_ptr<VisibleRows> visible_rows = nullptr;
  PendingWrites pending = {};
  // If it is set, reads lower it as ExpiryWatch says.
  Timestamp* valid_until = nullptr;

  // For a read with this filter, which may be null.
  FoldRules fold_rules(const FilterNode* filter = nullptr) const {
    FoldRules rules = FoldRules::ForReading(table->definition, moment.time);
    if (filter != nullptr) rules.columns = filter->selection.columns.get();
    if (valid_until != nullptr) [[unlikely]]
      rules.expiry = {valid_until, filter != nullptr ? filter->OldestNeeded() : kFirstTime};
    return rules;
  }

  // Calls `visit` with each memtable, newest first, and the last of its commits that is visible.
  // Stops if that returns false, and returns whether it went through them all.
  template <class Visit>
  bool ForEachMemtable(Visit visit) const {
    if (pending.memtable != nullptr && !visit(*pending.memtable, pending.visible)) return false;
    for (const std::shared_ptr<Memtable>& memtable : view->memtables) {
      if (!visit(*memtable, moment.sequence)) return false;
    }
    return true;
  }
};

// The NotFound for a handle whose table is gone.
absl::Status TableDropped(std::string_view name);

// Returns a test for the families that `filter` needs, or null (all families) if `filter` is null.
FamilyTest FamiliesOf(const FilterNode* filter);

// Starts `row`, and adds what the memtables have of it. False if a delete there hides all the runs.
bool LookUpInMemtables(const TableReading& reading, const HashedKey& key, RowFold& row);

// Looks `key` up in the memtables and runs, and adds what it finds to `row`. Returns the key's
// tablet, or null if a delete in a memtable made it unnecessary to look there.
const Tablet* LookUp(const TableReading& reading, const HashedKey& key, const FamilyTest& families,
                     ReadContext& context, RowFold& row);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_READ_TABLE_READING_H_
