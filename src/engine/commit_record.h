// The payload of a log record, and the function that applies it. A payload is a list of changes
// that are fully resolved, so applying them reads neither the clock nor a table.
// docs/file-formats.md gives the bytes.
#ifndef WIDETABLE_ENGINE_COMMIT_RECORD_H_
#define WIDETABLE_ENGINE_COMMIT_RECORD_H_

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/ids.h"
#include "memtable/memtable.h"
#include "model/key_range.h"
#include "model/mutation_packer.h"
#include "model/time.h"
#include "tablet/table_definition.h"
#include "tablet/view.h"
#include "wal/timeline.h"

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

// Appends the changes of `payload`, but for those to the table's rows in `range`.
void AppendAllButRows(std::string& out, std::string_view payload, TableId table,
                      const KeyRange& range);

// A commit that has its place in the order.
struct Commit {
  Moment moment = {};
  // The time by which it judged the ages of cells, or an earlier one.
  Timestamp age_time = kFirstTime;
  std::string_view payload = {};
};

// Whether ApplyCommit may be given this commit. One that was read from a file must be checked.
bool IsWellFormed(const Commit& commit);

// Calls its argument on the view that is to change.
using ViewEditor = absl::FunctionRef<void(absl::FunctionRef<void(View&)>)>;

// Carries out a commit. Nothing else writes to a memtable or changes the catalog, so a commit has
// the same effect when it is recovered as it had when it was made.
//
// Rows go to `memtable`. If the commit changes the catalog, `edit_view` is called once, at the end.
// If this throws, the commit may be applied in part, and must never be published.
void ApplyCommit(const Commit& commit, Memtable& memtable, ViewEditor edit_view);

// Checks a commit that was read from a log, and applies it to `view` and its newest memtable.
// False, and no change, if it is malformed.
bool ReplayCommit(const Commit& commit, View& view);

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_COMMIT_RECORD_H_
