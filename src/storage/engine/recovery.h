// Finding out what a directory holds. Only OpenDirectory, for a writer, changes anything.

#ifndef WIDETABLE_STORAGE_ENGINE_RECOVERY_H_
#define WIDETABLE_STORAGE_ENGINE_RECOVERY_H_

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "common/model/moment.h"
#include "storage/engine/budget.h"
#include "storage/file/directory.h"
#include "storage/file/file_pins.h"
#include "storage/file/file_reaper.h"
#include "storage/file/file_system.h"
#include "storage/file/writer_lock.h"
#include "storage/sstable/file_shape.h"
#include "storage/sstable/file_store.h"
#include "storage/version/manifest.h"
#include "storage/version/view.h"
#include "storage/wal/replay.h"
#include "storage/wal/sync_mark.h"
#include "widetable/database.h"

namespace widetable::internal {

// A database as it was found.
struct StoredDatabase {
  StoredDatabase(Directory where, const Budget& shares, const FileShape& file_shape)
      : directory(std::move(where)),
        budget(shares),
        shape(file_shape),
        reaper(std::make_shared<FileReaper>(directory)),
        memtables(shares.memtable_bytes, pages) {}

  // After Replay: what had expired by this time may be left out of a copy.
  Timestamp trusted_time() const {
    return manifest.clock ? std::min(manifest.clock->trusted, last.time) : last.time;
  }

  Directory directory;
  Budget budget;
  FileShape shape;
  // A writer has the first, and a reader the second.
  std::optional<WriterLock> writer_lock;
  std::optional<FilePins> pins;
  std::shared_ptr<FileReaper> reaper;
  std::shared_ptr<HugePageSupply> pages = std::make_shared<HugePageSupply>(budget.ready_pages);
  MemtableMaker memtables;

  // From LoadManifest.
  std::shared_ptr<FileStore> store;
  Manifest manifest;
  SyncMark sync_mark;

  // From Replay: the manifest's view with the logs' commits, and the last of those.
  View view;
  Moment last;
  LogTail dropped_tail;
};

// Keeps a writer from deleting any file while `database` lives.
absl::Status PinAllFiles(StoredDatabase& database);
// After Replay: lets the writer delete all but the sorted files of the manifest.
absl::Status UnpinUnusedFiles(StoredDatabase& database);

// NotFound if the directory is missing or empty. If PinAllFiles found no file to lock, this
// tries again.
absl::Status LoadManifest(StoredDatabase& database);

// After an error, the view holds the commits that came before it.
absl::Status Replay(StoredDatabase& database);

// The last step of a replay: brings the view of an earlier format version up to this one, in
// memory.
absl::Status Migrate(StoredDatabase& database);

// All of the above as the options ask. For a writer it takes the lock, creates the database if need
// be, and hands the files that no manifest needs to the reaper.
absl::Status OpenDirectory(StoredDatabase& database, const Options& options);

// DataLoss if the directory has a log that is newer than the loaded manifest.
absl::Status CheckManifestIsCurrent(const StoredDatabase& database);

// Returns DataLoss if the readers' file or the lock file is larger than it can be. Such a file may
// have been swapped with a log, which would then look like a valid empty log.
absl::Status CheckControlFiles(const Directory& directory);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_ENGINE_RECOVERY_H_
