#ifndef WIDETABLE_MAINTENANCE_DESTINATION_H_
#define WIDETABLE_MAINTENANCE_DESTINATION_H_

#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/directory.h"
#include "base/file_reaper.h"
#include "base/file_system.h"
#include "base/ids.h"
#include "base/writer_lock.h"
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

  // Makes the directory, and locks it. Unless everyone may read the source, it also closes the
  // directory to everyone but its owner. This comes before all else.
  absl::Status Begin();

  const Directory& directory() const { return store_->directory(); }
  const std::shared_ptr<FileStore>& store() const { return store_; }
  FileClaim NewFile() {
    return reaper_->Claim({FileKind::kRows, std::exchange(next_file_, After(next_file_))});
  }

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
  const std::shared_ptr<FileStore> store_;
  const std::shared_ptr<FileReaper> reaper_;
  FileId next_file_;
  bool is_private_ = true;
  std::optional<WriterLock> lock_;  // Held while it is unfinished.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_MAINTENANCE_DESTINATION_H_
