// The database that a maintenance call reads.

#ifndef WIDETABLE_MAINTENANCE_SOURCE_H_
#define WIDETABLE_MAINTENANCE_SOURCE_H_

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/directory.h"
#include "engine/environment.h"
#include "engine/recovery.h"

namespace widetable::internal {

// Nothing of it is loaded yet, but its writer deletes no file while the result lives.
absl::StatusOr<StoredDatabase> LockSource(const std::filesystem::path& directory,
                                          const Environment& environment);

// DataLoss if the directory has a log that is newer than the loaded manifest.
absl::Status CheckManifestIsCurrent(const StoredDatabase& source);

// DataLoss if the readers' lock is not empty: it may have changed places with a log, which would
// then pass for an empty one.
absl::Status CheckReadersLock(const Directory& directory);

// DataLoss if two of the replayed tables have one name.
absl::Status CheckTableNames(const StoredDatabase& source);

absl::StatusOr<uint64_t> SizeOfFile(const Directory& directory, std::string_view name);

}  // namespace widetable::internal

#endif  // WIDETABLE_MAINTENANCE_SOURCE_H_
