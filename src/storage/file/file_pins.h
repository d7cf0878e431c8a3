#ifndef WIDETABLE_STORAGE_FILE_FILE_PINS_H_
#define WIDETABLE_STORAGE_FILE_FILE_PINS_H_

#include <memory>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "storage/file/directory.h"
#include "storage/file/file_system.h"

namespace widetable::internal {

// Keeps a database's writer, in any process, from deleting the files that a reader needs.
//
// The pin on file N is a shared lock on offset N of the readers' file, so any number of pins take
// one descriptor, and they end when the process dies. A reader pins every file before it reads the
// manifest, and then narrows the pins to what that manifest lists. The writer may have found a file
// unpinned just before, but it only deletes files that the manifest on disk no longer lists.
class FilePins {
 public:
  // Pins every file, present and future. NotFound if no writer has opened the directory yet.
  static absl::StatusOr<FilePins> PinAll(const Directory& directory);

  // Lets go of all files but those in `kept`, which is sorted.
  absl::Status KeepOnly(std::span<const FileId> kept);

  static LockRange RangeOf(FileId id) { return {Number(id), Number(id) + 1}; }

 private:
  explicit FilePins(std::unique_ptr<ControlFile> readers) : readers_(std::move(readers)) {}

  std::unique_ptr<ControlFile> readers_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_FILE_FILE_PINS_H_
