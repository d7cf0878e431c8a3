#ifndef WIDETABLE_MAINTENANCE_DESTINATION_H_
#define WIDETABLE_MAINTENANCE_DESTINATION_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/directory.h"
#include "base/file_reaper.h"
#include "base/file_system.h"
#include "base/ids.h"
#include "engine/recovery.h"
#include "sstable/file_store.h"
#include "tablet/view.h"

namespace widetable::internal {

// The database that a backup, a restore or a salvage makes. Its manifest comes last, and until then
// the directory does not open. If it is destroyed unfinished, it removes the files that it made.
class Destination {
 public:
  // FailedPrecondition unless `directory` is missing or empty.
  static absl::Status CheckVacant(const Directory& directory);

  // `source` must outlast it, and know its database's id. New files are numbered from `next_file`.
  Destination(Directory directory, const StoredDatabase& source, FileId next_file);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  // Makes the directory, and locks it. This comes before all else.
  absl::Status Begin();

  const Directory& directory() const { return store_->directory(); }
  const std::shared_ptr<FileStore>& store() const { return store_; }
  FileClaim NewFile() {
    return reaper_->Claim({FileKind::kRows, std::exchange(next_file_, After(next_file_))});
  }

  // The source's view without logs: what its memtables hold is written to new files here. So the
  // copy has no tail that could be torn, and all damage to it shows.
  absl::StatusOr<View> FlushSource();

  // Every file of `view` must be here by now, and synced.
  absl::Status Finish(const View& view);

 private:
  absl::Status Erase() const;

  const StoredDatabase& source_;
  const std::shared_ptr<FileStore> store_;
  const std::shared_ptr<FileReaper> reaper_;
  FileId next_file_;
  std::unique_ptr<FileLock> lock_;  // Held while it is unfinished.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_MAINTENANCE_DESTINATION_H_
