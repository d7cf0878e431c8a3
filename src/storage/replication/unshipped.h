#ifndef WIDETABLE_STORAGE_REPLICATION_UNSHIPPED_H_
#define WIDETABLE_STORAGE_REPLICATION_UNSHIPPED_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/file/directory.h"
#include "storage/replication/journal.h"

namespace widetable::internal {

// Saves the commits that a cluster has and its leader lacks, before its tables are replaced. For
// each table the cells go to a file that `widetable import` reads, and the deletes to another. If
// the journal no longer has all those commits, it saves the whole tables instead.
//
// Returns the paths of the files, which are durable. A second call writes the same ones again.
absl::StatusOr<std::vector<std::string>> SaveUnshipped(const Journal& journal,
                                                       const Positions& leaders,
                                                       const Directory& directory);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_UNSHIPPED_H_
