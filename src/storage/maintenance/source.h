// The database that a maintenance call reads.

#ifndef WIDETABLE_STORAGE_MAINTENANCE_SOURCE_H_
#define WIDETABLE_STORAGE_MAINTENANCE_SOURCE_H_

#include <filesystem>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/engine/environment.h"
#include "storage/engine/recovery.h"

namespace widetable::internal {

// Prepares to read a database without loading anything yet. Pins all its files, so that a live
// writer deletes none until UnpinUnusedFiles.
absl::StatusOr<StoredDatabase> LockSource(const std::filesystem::path& directory,
                                          const Environment& environment);

// DataLoss if two of the replayed tables have one name.
absl::Status CheckTableNames(const StoredDatabase& source);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MAINTENANCE_SOURCE_H_
