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

// Whether the operation deletes newer versions in a way that could bring back older ones, which the
// GC rule had collected because of their rank.
bool CouldUncover(const Operation& operation);

// A version that the GC rule has collected may still be stored, and must not reappear when newer
// versions are deleted. So this inserts "guards" at the front of `operations`: explicit deletes of
// the collected versions in each affected column.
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
