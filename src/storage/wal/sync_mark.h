#ifndef WIDETABLE_STORAGE_WAL_SYNC_MARK_H_
#define WIDETABLE_STORAGE_WAL_SYNC_MARK_H_

#include <cstddef>

#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "storage/file/directory.h"
#include "storage/file/file_system.h"

namespace widetable::internal {

// The writer's note of the last commit that it synced. It is the content of the lock file.
//
// Without it, recovery could not tell damage to the last synced commit from a write that a crash
// tore, because no later record vouches for that commit. The mark is written after each sync and is
// never synced itself. So it always survives the death of the process, and after a power cut it may
// be stale or unreadable, but it never claims too much.
struct SyncMark {
  static constexpr size_t kBytes = 32;

  DatabaseId database{};
  Sequence synced{};

  // A mark that is missing or torn vouches for nothing, and is returned as an empty one.
  static absl::StatusOr<SyncMark> Read(const Directory& directory);

  // A failure only leaves an older mark in place, so it is ignored.
  void Write(ControlFile& lock_file) const noexcept;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_WAL_SYNC_MARK_H_
