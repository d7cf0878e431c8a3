// The upkeep of synchronous indexes that is too much for one commit. It is done in many small ones,
// between which other writers have their turns.
#ifndef WIDETABLE_STORAGE_BACKFILL_BACKFILL_H_
#define WIDETABLE_STORAGE_BACKFILL_BACKFILL_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "storage/backfill/database_parts.h"
#include "storage/commit/index_updater.h"
#include "storage/read/table_reading.h"

namespace widetable::internal {

// Does one step of the upkeep that an index has left, and returns whether there was none. Only one
// thread at a time may call it for an index.
//
// A new index is filled in a pass over its table. If a new index is unique and rows share a value,
// the last step drops it and returns AlreadyExists. An index with stale entries that nobody is
// removing is swept in a pass over those entries. Each step saves its place.
absl::StatusOr<bool> AdvanceIndex(const SharedParts& parts, const TableName& index);

// Removes the entries of the rows that one commit has dropped, lets go of those rows, and calls
// `free_space`. If the disk was too full for the removal, it then sweeps the whole index instead.
// Queries are right without all that, so a failure only leaves the work to AdvanceIndex.
void RemoveEntriesOf(const SharedParts& parts, std::vector<DroppedRows> dropped,
                     absl::FunctionRef<void()> free_space) noexcept;

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_BACKFILL_BACKFILL_H_
