#ifndef WIDETABLE_STORAGE_BACKFILL_REFUSED_INDEXES_H_
#define WIDETABLE_STORAGE_BACKFILL_REFUSED_INDEXES_H_

#include <map>
#include <utility>

#include "absl/status/status.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/base/status.h"
#include "storage/commit/batch_builder.h"

namespace widetable::internal {

// Remembers why a unique index was dropped at the end of its filling. Any thread may take that last
// step, and the one that is creating the index must still learn of the duplicates. Thread-safe.
class RefusedIndexes {
 public:
  void Add(TableId index, absl::Status reason) {
    const MutexLock lock(mutex_);
    reasons_[index] = std::move(reason);
  }

  absl::Status WhyGone(const TableName& index) const {
    const MutexLock lock(mutex_);
    const auto found = reasons_.find(index.id);
    return found != reasons_.end() ? found->second : TableDropped(index.name);
  }

 private:
  mutable Mutex mutex_;
  std::map<TableId, absl::Status> reasons_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_BACKFILL_REFUSED_INDEXES_H_
