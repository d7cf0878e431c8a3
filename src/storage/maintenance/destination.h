#ifndef WIDETABLE_STORAGE_MAINTENANCE_DESTINATION_H_
#define WIDETABLE_STORAGE_MAINTENANCE_DESTINATION_H_

#include <memory>
#include <optional>
#include <set>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "storage/engine/recovery.h"
#include "storage/file/directory.h"
#include "storage/file/file_reaper.h"
#include "storage/file/file_system.h"
#include "storage/file/writer_lock.h"
#include "storage/sstable/file_store.h"
#include "storage/version/file_allocator.h"
#include "storage/version/view.h"

namespace widetable::internal {

// The database that a backup, a restore or a salvage makes. Its manifest comes last, and until then
// the directory does not open. If it is destroyed unfinished, it removes the files that it made.
class Destination {
 public:
  // FailedPrecondition unless `directory` is missing or empty.
  static absl::Status CheckVacant(const Directory& directory);

  // `source` must outlast it, and know its database's id. New files are numbered from `next_file`.
  Destination(const Directory& directory, const StoredDatabase& source, FileId next_file);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  // Makes the directory, and locks it. Unless everyone may read the source, it also closes the
  // directory to everyone but its owner. This comes before all else.
  absl::Status Begin();

  const Directory& directory() const { return files_.directory(); }
  const std::shared_ptr<FileStore>& store() const { return files_.store(); }
  FileAllocator& files() { return files_; }

  // The source's view without logs: what its memtables hold is written to new files here. So the
  // copy has no tail that could be torn, and all damage to it shows.
  absl::StatusOr<View> FlushSource();

  // Every file of `view` must be here by now, and synced. Those that are `linked` are the source's
  // own.
  absl::Status Finish(const View& view, const std::set<FileId>& linked = {});

 private:
  absl::Status MakeFilesPrivate(const std::set<FileId>& linked) const;
  absl::Status Erase() const;

  const StoredDatabase& source_;
  FileAllocator files_;
  bool is_private_ = true;
  std::optional<WriterLock> lock_;  // Held while it is unfinished.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MAINTENANCE_DESTINATION_H_
