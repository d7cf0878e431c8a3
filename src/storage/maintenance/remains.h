// Making what can be made of a database whose manifest or logs are damaged.

#ifndef WIDETABLE_STORAGE_MAINTENANCE_REMAINS_H_
#define WIDETABLE_STORAGE_MAINTENANCE_REMAINS_H_

#include <map>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/model/moment.h"
#include "storage/engine/recovery.h"
#include "storage/file/directory.h"
#include "storage/sstable/file_summary.h"
#include "storage/version/slice.h"
#include "storage/version/table_definition.h"
#include "storage/version/view.h"

namespace widetable::internal {

// Whether a salvage should go on without the file that gave this error.
inline bool IsUnreadable(const absl::Status& status) {
  return absl::IsDataLoss(status) || absl::IsUnavailable(status);
}

// What a directory holds, going by its files' own headers and footers.
struct Remains {
  DatabaseId database{};  // The one that most of them belong to.
  std::map<FileId, DataFile::Seal> files = {};
  std::vector<FileId> logs = {};  // By id.
  std::vector<absl::Status> unreadable = {};
};

absl::StatusOr<Remains> FindRemains(const Directory& directory);

// The sorted files in the remains. Their summaries have only what is needed to read them.
// It adds to `remains.unreadable`.
absl::StatusOr<std::vector<std::shared_ptr<const SortedFile>>> FindSortedFiles(
    Remains& remains, const std::shared_ptr<FileStore>& store);

// As Replay, but it passes over what is damaged or missing, and applies the commits beyond.
absl::Status ReplayRemains(StoredDatabase& source);

// Adds a file to a table, as newer than those added before. The table is left with one tablet.
void AddNewestFile(TableState& table, const FileLabel& label, Slice file);

// If a schema change was lost, a table's rows may have families that its schema lacks. This adds
// each table's current rules to its retired rules, which forces existing rows through a fold that
// leaves such families out. `last` is the last commit in the view's memtables.
void ConfineToSchemas(View& view, Moment last);

// Makes a view that was pieced together fit for a manifest: each table has a name of its own, and
// sequence numbers rise from each run to the next, and on to the next commit.
void Reconcile(View& view);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MAINTENANCE_REMAINS_H_
