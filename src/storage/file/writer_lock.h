#ifndef WIDETABLE_STORAGE_FILE_WRITER_LOCK_H_
#define WIDETABLE_STORAGE_FILE_WRITER_LOCK_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/file/directory.h"
#include "storage/file/file_system.h"

namespace widetable::internal {

// Makes its holder the only writer of a directory.
//
// It is taken in two steps. The lock on the directory itself changes nothing, so it is safe to take
// before anyone knows whether the directory is a database. But a network file system keeps such a
// lock within one host. The second step locks a file, which holds on all hosts.
class WriterLock {
 public:
  // NotFound if the directory is missing, and FailedPrecondition if another writer has it.
  static absl::StatusOr<WriterLock> LockDirectory(const Directory& directory);

  // The second step, which creates the lock file if it is missing.
  absl::Status LockFile(const Directory& directory);

  // Only after LockFile has succeeded.
  ControlFile& file() const { return *file_; }

  // Whether a writer has the directory now.
  static absl::StatusOr<bool> IsHeld(const Directory& directory);

 private:
  explicit WriterLock(std::unique_ptr<FileLock> directory) : directory_(std::move(directory)) {}

  std::unique_ptr<FileLock> directory_;
  std::unique_ptr<ControlFile> file_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_FILE_WRITER_LOCK_H_
