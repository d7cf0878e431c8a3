#ifndef WIDETABLE_COMPACTION_JOBS_H_
#define WIDETABLE_COMPACTION_JOBS_H_

#include <atomic>
#include <memory>

#include "absl/status/status.h"
#include "base/ids.h"
#include "compaction/core.h"
#include "compaction/policy.h"
#include "model/time.h"
#include "tablet/table_definition.h"
#include "tablet/tablet.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// A plan for a tablet that is reserved for it, with the state that the plan was made from.
struct Job {
  Plan plan = {};
  TableDefinition table = {};
  std::shared_ptr<const Tablet> tablet = nullptr;
  std::shared_ptr<const Tablet> next_tablet = nullptr;  // For a merge. It is reserved too.
  // Of the oldest memtable, and the trusted time then.
  Sequence memtable_epoch{};
  Timestamp memtable_first_time = kLastTime;
  Timestamp now = kFirstTime;
};

// Carries out the job and publishes the result, but does not save it. Flushes may go on meanwhile.
// A compaction gives up once `stop` is set.
absl::Status RunJob(Core& core, const Job& job, const std::atomic<bool>& stop);

}  // namespace widetable::internal

#endif  // WIDETABLE_COMPACTION_JOBS_H_
