#ifndef WIDETABLE_ENGINE_COMMITTER_H_
#define WIDETABLE_ENGINE_COMMITTER_H_

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/executor.h"
#include "base/ids.h"
#include "changes/signal.h"
#include "changes/stream_table.h"
#include "compaction/compactor.h"
#include "compaction/core.h"
#include "engine/batch.h"
#include "engine/budget.h"
#include "engine/journal.h"
#include "model/table_rules.h"
#include "model/time.h"
#include "tablet/table_definition.h"
#include "tablet/view.h"
#include "wal/log.h"
#include "widetable/table.h"

namespace widetable::internal {

// A table, as a handle names it.
struct TableName {
  TableId id{};
  std::string name = {};
};

// The creation, change or removal of a table.
struct CatalogChange {
  TableEdit edit = {};
  // Rules to retire, if any.
  std::shared_ptr<const TableRules> retired = nullptr;
  // What was done to a table that already existed, for its change stream.
  SchemaChange steps = {};
};

// Makes commits, one at a time. A commit is checked, applied to the memtable and queued for the log
// under one lock, which makes every row's history serial. Writing and syncing happen outside it,
// for many commits at once, and only then is a commit published. Thread-safe.
class Committer {
 public:
  Committer(Core& core, MemtableMaker memtables, Compactor& compactor, ChangeSignal& signal);

  // Calls `build` under the lock. If it fails, it must not have changed anything. Whether or not it
  // did, this returns only once all that it could have read is published.
  absl::Status Commit(const TableName& table, const WriteOptions& options,
                      absl::FunctionRef<absl::Status(Batch&)> build);

  // A synced commit of what `decide` returns, with no other in between.
  absl::Status ChangeCatalog(absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide);

  // Moves every commit so far to sorted files.
  absl::Status Flush();
  // Flushes what is due: sealed memtables, and one that is old or slows reads. Says whether any
  // was.
  absl::StatusOr<bool> FlushIfDue();

  // Flushes, and refuses all further work.
  absl::Status Close();

 private:
  absl::Status Await(Log& log, Sequence sequence, bool sync, bool logged);
  void HoldBack(Duration pause, bool compact);

  Core& core_;
  Compactor& compactor_;
  ChangeSignal& signal_;
  const size_t memtable_capacity_;

  std::mutex mutex_;  // The commit lock.
  Journal journal_;
  Batch batch_;
  bool closed_ = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_COMMITTER_H_
