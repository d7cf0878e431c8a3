#ifndef WIDETABLE_STORAGE_COMPACTION_JOBS_H_
#define WIDETABLE_STORAGE_COMPACTION_JOBS_H_

#include <atomic>

#include "absl/status/status.h"
#include "storage/compaction/policy.h"
#include "storage/metrics/monitor.h"
#include "storage/version/file_allocator.h"
#include "storage/version/version_set.h"

namespace widetable::internal {

// A plan, and the tablet that is reserved for it.
struct Job {
  Plan plan = {};
  Reservation reserved = {};
};

// Carries out the job and publishes the result, but does not save it. Flushes may go on meanwhile.
// A compaction gives up once `stop` is set.
absl::Status RunJob(const Job& job, VersionSet& versions, FileAllocator& files, Monitor& monitor,
                    const std::atomic<bool>& stop);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_JOBS_H_
