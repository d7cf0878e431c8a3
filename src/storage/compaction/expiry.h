#ifndef WIDETABLE_STORAGE_COMPACTION_EXPIRY_H_
#define WIDETABLE_STORAGE_COMPACTION_EXPIRY_H_

#include "storage/metrics/monitor.h"
#include "storage/version/version_set.h"

namespace widetable::internal {

// Takes the files in which every cell has expired out of their tablets, and says whether there were
// any. It reads and writes no data, so it also works on a full disk. It publishes the result, but
// does not save it.
bool DropExpiredFiles(VersionSet& versions, Monitor& monitor);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_EXPIRY_H_
