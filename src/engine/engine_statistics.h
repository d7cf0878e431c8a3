#ifndef WIDETABLE_ENGINE_ENGINE_STATISTICS_H_
#define WIDETABLE_ENGINE_ENGINE_STATISTICS_H_

#include "absl/status/statusor.h"
#include "compaction/core.h"
#include "engine/budget.h"
#include "widetable/statistics.h"

namespace widetable::internal {

// The figures of an open database, as Database::GetStatistics gives them.
absl::StatusOr<Statistics> CollectStatistics(Core& core, const MemtableMaker& memtables);

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_ENGINE_STATISTICS_H_
