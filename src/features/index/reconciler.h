#ifndef WIDETABLE_FEATURES_INDEX_RECONCILER_H_
#define WIDETABLE_FEATURES_INDEX_RECONCILER_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "features/index/storage.h"
#include "widetable/byte_range.h"
#include "widetable/table.h"

namespace widetable::internal {

// The rows that one step takes on, which bounds its time and memory.
inline constexpr size_t kRowsPerStep = 1000;

// Makes the index entries of some rows agree with the table. It compares the rows' current contents
// and does not interpret mutations, so the work is safe to repeat, and needs no knowledge of
// deletes, aggregates or GC.
//
// Invariant, after any prefix of its writes: every entry has a pointer (see kPointerFamily) that
// expires no sooner than the entry. So a stale entry can always be found and removed. Only one
// Reconciler may work on an index at a time.
class Reconciler {
 public:
  // `table` is null if it lacks the indexed family.
  Reconciler(const OpenIndex& index, const Table* table) : index_(index), table_(table) {}

  // kRowsPerStep keys at most.
  absl::Status ReconcileKeys(std::vector<std::string> keys) const;

  // Does the first kRowsPerStep of `rows`, and returns those that are left.
  absl::StatusOr<std::optional<RowRange>> ReconcileSome(const RowRange& rows) const;

 private:
  const OpenIndex& index_;
  const Table* const table_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_INDEX_RECONCILER_H_
