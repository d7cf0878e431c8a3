#ifndef WIDETABLE_STORAGE_ENGINE_ENGINE_STATISTICS_H_
#define WIDETABLE_STORAGE_ENGINE_ENGINE_STATISTICS_H_

#include "absl/status/statusor.h"
#include "storage/engine/budget.h"
#include "storage/version/file_allocator.h"
#include "storage/version/view.h"
#include "widetable/statistics.h"

namespace widetable::internal {

// The figures of Statistics that describe tables, disk and memory.
absl::StatusOr<Statistics> MeasureStorage(const View& view, const FileAllocator& files,
                                          const MemtableMaker& memtables);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_ENGINE_ENGINE_STATISTICS_H_
