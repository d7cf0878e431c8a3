#ifndef WIDETABLE_STORAGE_COMPACTION_FLUSH_H_
#define WIDETABLE_STORAGE_COMPACTION_FLUSH_H_

#include "absl/status/status.h"
#include "common/base/task_pool.h"
#include "storage/metrics/monitor.h"
#include "storage/version/file_allocator.h"
#include "storage/version/version_set.h"

namespace widetable::internal {

// Replaces the oldest memtable, which must not be the only one, with a new run in each tablet that
// it has rows for, and applies its key-range deletes to the older runs. Commits that are not
// published by now are left out for good. One thread at a time may flush.
//
// It publishes the result, in which the memtable's log is no longer listed, but does not save it.
absl::Status FlushOldestMemtable(VersionSet& versions, FileAllocator& files, Monitor& monitor,
                                 TaskPool& helpers);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_FLUSH_H_
