#ifndef WIDETABLE_ENGINE_COMMITTER_H_
#define WIDETABLE_ENGINE_COMMITTER_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/ids.h"
#include "changes/signal.h"
#include "changes/stream_table.h"
#include "compaction/compactor.h"
#include "compaction/core.h"
#include "engine/batch_builder.h"
#include "engine/budget.h"
#include "engine/disk_reserve.h"
#include "engine/journal.h"
#include "model/table_rules.h"
#include "model/time.h"
#include "tablet/view.h"
#include "wal/log.h"
#include "wal/timeline.h"
#include "widetable/table.h"

namespace widetable::internal {

// The creation, change or removal of a table.
struct CatalogChange {
  TableEdit edit = {};
  // Rules to retire, if any.
  std::shared_ptr<const TableRules> retired = nullptr;
  // What was done to a table that already existed, for its change stream.
  SchemaChange steps = {};
};

// The commit pipeline. Thread-safe.
//
// A commit passes through these states:
//
//   Prepared   A BatchBuilder has made a WriteBatch of it, on the caller's thread and without the
//   lock. Stamped    Under the commit lock, the Timeline has given it the next sequence and a time.
//   Applied    ApplyCommit has put its rows in the memtable. Later commits see them. Readers do
//   not. Queued     The Log has its record in memory. The commit lock is now released. Logged The
//   record is written, and synced if the caller asked. One thread does this for all
//              that are waiting.
//   Published  The Timeline shows it to readers, and the call returns.
//
// Invariants:
//   - Commits are stamped, applied, logged and published in one order, and the log has no gaps.
//   - Nothing is published before it is logged.
//   - If a commit fails after it was stamped, no later one is logged in the same file. The next
//   writer
//     flushes the published commits, which leaves the failed one behind, and starts a new log.
//   - Nothing after logging can fail, so a commit that is logged is reported as a success.
//
// For example, threads A and B write at once. A stamps commit 7, applies it, queues it and unlocks.
// B does the same with commit 8, which may read what 7 wrote. A finds that nobody is writing the
// log, and writes both records with one system call while B waits. Both then publish their own
// sequence, and whichever comes second finds that it has nothing, or only its own commit, left to
// publish.
//
// A change of the catalog differs in one way. A new view is visible at once, so it is logged and
// synced first, with the lock held, and only then applied.
class Committer {
 public:
  // `on_synced` is passed on to each Log.
  Committer(Core& core, MemtableMaker memtables, DiskReserve& reserve, Compactor& compactor,
            ChangeSignal& signal, std::function<void(Sequence)> on_synced);

  // Commits the batch that `prepare` builds. That is called without the lock, and once more under
  // it if the batch turns out not to be valid any more. So it must have no other lasting effect.
  absl::Status Commit(BatchBuilder& builder, const WriteOptions& options,
                      absl::FunctionRef<absl::Status()> prepare);

  // A synced commit of what `decide` returns, with no other in between.
  absl::Status ChangeCatalog(absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide);

  // Moves every commit so far to sorted files.
  absl::Status Flush();
  // Flushes what is due: sealed memtables, and one that is old, slows reads, or may hold the drops
  // that a full disk waits for. Says whether any was.
  absl::StatusOr<bool> FlushIfDue();
  // Shrinks the disk reserve if no commit needs it.
  void TrimReserve();

  // Flushes, and refuses all further commits. If it fails, it may be called again.
  absl::Status Close();
  // After Close: waits for a flush that another thread is making, and lets none start.
  void StopFlushing() { journal_.Close(); }

  size_t memtable_capacity() const { return memtable_capacity_; }

 private:
  // These need the commit lock.
  absl::Status Admit(BatchBuilder& builder, const std::shared_ptr<const View>& view,
                     const Stamp& stamp, absl::FunctionRef<absl::Status()> prepare);
  absl::Status ApplyAndQueue(WriteBatch& batch, const Stamp& stamp, Memtable& memtable, bool sync);
  absl::Status LogAndApply(CatalogChange change, const Stamp& stamp);
  void Retract(Sequence sequence);

  absl::Status AwaitLog(Log& log, Sequence sequence, bool sync);
  void AwaitLastTick(Timestamp last_tick, Duration span);
  void HoldBack(Duration pause, bool compact);

  Core& core_;
  DiskReserve& reserve_;
  Compactor& compactor_;
  ChangeSignal& signal_;
  const size_t memtable_capacity_;

  std::mutex mutex_;  // The commit lock.
  Journal journal_;
  bool closed_ = false;
  bool disk_was_full_ = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_COMMITTER_H_
