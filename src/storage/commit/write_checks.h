// The two cases in which a plain mutation has to look at the row that it changes.
#ifndef WIDETABLE_STORAGE_COMMIT_WRITE_CHECKS_H_
#define WIDETABLE_STORAGE_COMMIT_WRITE_CHECKS_H_

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "common/base/hash.h"
#include "common/model/operation.h"
#include "storage/clock/commit_clock.h"
#include "storage/read/table_reading.h"

namespace widetable::internal {

// Whether the operation could raise older versions in rank, to where the rule would keep them
// again.
bool CouldUncover(const Operation& operation);

// A version that the GC rule has collected may still be stored, and must not come back when newer
// ones are deleted. So this puts deletes of such versions ahead of the operations that could
// uncover them.
absl::Status GuardDeletes(const TableReading& reading, const Stamp& stamp, const HashedKey& key,
                          std::vector<Operation>& operations);

// For a commit that is stamped while the system clock is behind the database's time. A cell whose
// timestamp comes from that clock may then be expired from the start, or be hidden by a cell that
// was stamped in the clock's future. FailedPrecondition if one of the operations writes such a
// cell.
absl::Status CheckNotLostToClock(const TableReading& reading, const Stamp& stamp,
                                 const HashedKey& key, std::span<const Operation> operations);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_WRITE_CHECKS_H_
