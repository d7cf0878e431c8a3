// The payload of a log record, and the function that applies it. A payload is a list of changes
// that are fully resolved, so applying them reads neither the clock nor a table.
// docs/file-formats.md gives the bytes.
#ifndef WIDETABLE_STORAGE_COMMIT_COMMIT_RECORD_H_
#define WIDETABLE_STORAGE_COMMIT_COMMIT_RECORD_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/ids.h"
#include "common/model/key_range.h"
#include "common/model/moment.h"
#include "common/model/mutation_packer.h"
#include "common/model/time.h"
#include "storage/memtable/memtable.h"
#include "storage/version/table_definition.h"
#include "storage/version/view.h"

namespace widetable::internal {

// How the cells of a row get their timestamps from the commit's time.
struct CellStamping {
  Duration tick{0};  // See WriteBatch.
  bool in_milliseconds = false;

  // For a commit at `commit_time` whose last tick is `span`.
  Timestamp CellTime(Timestamp commit_time, Duration span) const {
    const Timestamp time = commit_time - span + tick;
    return in_milliseconds ? std::chrono::floor<std::chrono::milliseconds>(time) : time;
  }
};

// Each of these appends one change to a payload. `stamping` matters only if the mutation takes the
// commit's time.
void AppendRowChange(std::string& out, TableId table, std::string_view key,
                     const PackedMutation& mutation, CellStamping stamping = {});
void AppendRowsDropped(std::string& out, TableId table, const KeyRange& range);
void AppendTableDefined(std::string& out, const TableDefinition& table);
void AppendTableDropped(std::string& out, TableId table);
// The commit's last tick. It must come before every row.
void AppendSpan(std::string& out, Duration span);

// Appends the changes of `payload`, but for those to rows that a later one of its changes drops.
void AppendAllButDroppedRows(std::string& out, std::string_view payload);

// Passes each row that a payload writes to `row`, and each range that it drops to `range`.
void ForEachWrite(std::string_view payload,
                  absl::FunctionRef<void(TableId, std::string_view key)> row,
                  absl::FunctionRef<void(TableId, const KeyRange&)> range);

// For reading a batch that is not finished: adds its changes to a memtable that holds no commits.
// `time` is that of tick 0.
void ApplyUnfinished(std::string_view payload, Timestamp time, Memtable& memtable);

// A commit that has its place in the order.
struct Commit {
  Moment moment = {};
  // The time against which the commit measured the ages of cells, or an earlier time.
  Timestamp age_time = kFirstTime;
  std::string_view payload = {};
};

// Carries out the catalog edits of a commit.
using CatalogEditor = absl::FunctionRef<void(Sequence commit, std::span<const TableEdit> edits)>;

// Carries out a commit. Nothing else writes to a memtable or changes the catalog, so a commit has
// the same effect when it is recovered as it had when it was made.
//
// Rows go to `memtable`. If the commit changes the catalog, `edit_catalog` is called once, at the
// end. If this throws, the commit may be applied in part, and must never be published.
void ApplyCommit(const Commit& commit, Memtable& memtable, CatalogEditor edit_catalog);

// Checks a commit that was read from the log at `path`, and applies it to `view` and its newest
// memtable. It changes nothing if the commit is malformed, which is DataLoss, or needs a newer
// version, which is FailedPrecondition.
absl::Status ReplayCommit(std::string_view path, const Commit& commit, View& view);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_COMMIT_RECORD_H_
