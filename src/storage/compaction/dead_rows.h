#ifndef WIDETABLE_STORAGE_COMPACTION_DEAD_ROWS_H_
#define WIDETABLE_STORAGE_COMPACTION_DEAD_ROWS_H_

#include <cstddef>
#include <vector>

#include "common/base/ids.h"
#include "common/model/time.h"
#include "storage/memtable/memtable.h"
#include "storage/version/view.h"
#include "widetable/row_set.h"

namespace widetable::internal {

// Finds key ranges in which `memtable`, the oldest, has deleted every row that the table's runs
// have, and which hold at least `least_rows` of its rows. They come in order.
//
// A flush cuts such a range out of the runs, as it does for DropRows, instead of writing
// tombstones. A queue deletes its rows in key order, and reads of its head would otherwise step
// over all those tombstones until the whole tablet was rewritten.
std::vector<RowRange> FindDeadRanges(const Memtable& memtable, Sequence visible,
                                     const TableState& table, Timestamp trusted, size_t least_rows);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_DEAD_ROWS_H_
