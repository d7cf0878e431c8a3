#ifndef WIDETABLE_STORAGE_COMMIT_COMMITTER_H_
#define WIDETABLE_STORAGE_COMMIT_COMMITTER_H_

#include <cstddef>
#include <memory>
#include <stop_token>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/executor.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/model/table_rules.h"
#include "common/model/time.h"
#include "storage/changes/signal.h"
#include "storage/changes/stream_table.h"
#include "storage/clock/commit_clock.h"
#include "storage/commit/batch_builder.h"
#include "storage/commit/builder_pool.h"
#include "storage/commit/catalog_change.h"
#include "storage/commit/conflicts.h"
#include "storage/commit/disk_reserve.h"
#include "storage/commit/memtable_rotator.h"
#include "storage/commit/throttle.h"
#include "storage/memtable/memtable_maker.h"
#include "storage/version/version_set.h"
#include "storage/version/view.h"
#include "storage/wal/wal_writer.h"
#include "widetable/table.h"

namespace widetable::internal {

// What a transaction brings to its commit.
class Contender {
 public:
  // Called under the commit lock. An error refuses the commit.
  virtual absl::Status Check(const View& view, const Stamp& stamp, const WriteHistory& history) = 0;

  // See RangeLock.
  SteadyTime age = SteadyTime::max();  // By default, the time at which it first meets a lock.
  std::shared_ptr<RangeLock> lock = nullptr;
  // These end a wait for the lock of another.
  SteadyTime deadline = SteadyTime::max();
  std::stop_token stop = {};

 protected:
  ~Contender() = default;
};

// Rows that are in sorted files already, and become visible without passing through the log.
class UnloggedCommit {
 public:
  virtual TableId table() const = 0;
  // How many sequences it takes. A change stream needs one for each row of its records.
  virtual uint64_t commits() const = 0;
  // The timestamps that it has given to cells. The commit's time will not be before them.
  virtual Interval cell_times() const = 0;

  // The range lock that it holds, or null.
  virtual const RangeLock* lock() const = 0;

  // These are called under the commit lock. An error from Check refuses the commit.
  virtual absl::Status Check(const View& view, const Stamp& stamp) = 0;
  // Returns the runs to add, for the commits from `first.sequence` on.
  virtual absl::StatusOr<std::vector<TableFlush>> MakeRuns(const View& view, Moment first,
                                                           Timestamp trusted) = 0;

 protected:
  ~UnloggedCommit() = default;
};

// The commit pipeline. Thread-safe.
//
// A commit passes through these states:
//
//   Prepared   A BatchBuilder has made a WriteBatch of it, on the caller's thread, with no lock.
//   Stamped    Under the commit lock, CommitClock::Begin has given it a sequence and a time.
//              A transaction's reads are checked now, and a range lock may send a writer back.
//   Applied    ApplyCommit has put it in the memtable. Later commits see it, but readers do not.
//   Queued     WalWriter::Append has its record in memory. The commit lock is now released.
//   Logged     WalWriter::Await has written the record, and synced it if the caller asked.
//   Published  CommitClock::Publish has shown it to readers, and the call returns.
//
// Invariants:
//   - Commits are stamped, applied, logged and published in one order, and the log has no gaps.
//   - Nothing is published before it is logged.
//   - If a commit fails after it was stamped, no later one is logged in the same file. The next
//     writer flushes the published commits, which leaves the failed one behind, and starts a new
//     log.
//   - Nothing after logging can fail, so a commit that is logged is reported as a success.
//
// For example, threads A and B write at once. A stamps commit 7, applies it, queues it and unlocks.
// B does the same with commit 8, which may read what 7 wrote. A finds that nobody is writing the
// log, and writes both records with one system call while B waits. Then each publishes its own
// sequence. If B is quicker, it publishes 7 along with 8, and A has nothing left to do.
//
// A change of the catalog differs in one way. A new view is visible at once, so the change is
// logged and synced first, with the lock held, and only then applied. An ingest does the same, but
// a manifest takes the place of the log.
class Committer {
 public:
  // The arguments must outlast it. Only this may call the parts of `rotator` that need the commit
  // lock.
  Committer(VersionSet& versions, CommitClock& clock, MemtableRotator& rotator,
            DiskReserve& reserve, Throttle& throttle, ChangeSignal& signal, Executor& executor,
            Cache& cache)
      : versions_(versions),
        clock_(clock),
        rotator_(rotator),
        reserve_(reserve),
        throttle_(throttle),
        signal_(signal),
        executor_(executor),
        conflicts_(clock, cache, rotator.memtable_capacity() / 2) {}

  // Commits the batch that `prepare` builds. `prepare` is first called without the commit lock, and
  // again under the lock if the batch is no longer valid. After a wait for a range lock, all that
  // begins anew. So it must be safe to call any number of times.
  absl::Status Commit(BatchBuilder& builder, const WriteOptions& options,
                      absl::FunctionRef<absl::Status()> prepare, Contender* contender = nullptr);

  // For a transaction that is about to take its snapshot: makes `watcher` cover every commit that
  // the snapshot will lack, and takes `lock` if that is not null.
  absl::Status Watch(WriteHistory::Watcher& watcher, const std::shared_ptr<RangeLock>& lock);
  // Takes a range lock. Commits that are already on their way do not break it.
  absl::Status Lock(std::shared_ptr<RangeLock> lock);

  // Commits and syncs the change that `decide` returns. No other commit can come between the call
  // of `decide` and this commit.
  absl::Status ChangeCatalog(absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide);

  // Commits and syncs `commit`. Its runs must be newer than all other data, so this flushes first.
  absl::Status CommitUnlogged(UnloggedCommit& commit);

  // Moves every commit so far to sorted files.
  absl::Status Flush();
  // Flushes the sealed memtables, if there are any. Otherwise flushes the active memtable if it is
  // old, if its tombstones slow reads, or if the disk is full and the memtable may hold deletes
  // that would free space. Returns whether it flushed anything.
  absl::StatusOr<bool> FlushIfDue();
  // Frees the history that no transaction needs, and the disk reserve that no commit needs.
  void Trim();

  // Flushes, and refuses all further commits. If it fails, it may be called again.
  absl::Status Close();
  BuilderPool& builders() { return builders_; }
  size_t memtable_capacity() const { return rotator_.memtable_capacity(); }
  bool uses_system_clock() const { return clock_.uses_system_clock(); }

 private:
  // A writer's place among range locks.
  struct Turn {
    Contender* contender;
    SteadyTime age = contender != nullptr ? contender->age : SteadyTime::max();
    std::shared_ptr<RangeLock> blocker = nullptr;

    const RangeLock* own_lock() const {
      return contender != nullptr ? contender->lock.get() : nullptr;
    }
    absl::Status AwaitBlocker();
  };

  // Sets `turn.blocker` instead of committing, if the writer has to wait.
  absl::Status TryCommit(BatchBuilder& builder, const WriteOptions& options,
                         absl::FunctionRef<absl::Status()> prepare, Turn& turn);
  absl::Status Admit(BatchBuilder& builder, const std::shared_ptr<const View>& view,
                     const Stamp& stamp, absl::FunctionRef<absl::Status()> prepare,
                     Contender* contender) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status ApplyAndQueue(WriteBatch& batch, const Stamp& stamp, Memtable& memtable, bool sync)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status LogAndApply(CatalogChange change, const Stamp& stamp)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Retract(Sequence sequence) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Status AwaitLog(WalWriter& log, Sequence sequence, bool sync);
  void AwaitLastTick(Timestamp last_tick, Duration span);

  VersionSet& versions_;
  CommitClock& clock_;
  MemtableRotator& rotator_;
  DiskReserve& reserve_;
  Throttle& throttle_;
  ChangeSignal& signal_;
  Executor& executor_;
  BuilderPool builders_;

  Mutex mutex_;  // The commit lock. Its holder is the one writer of the newest memtable.
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  Conflicts conflicts_;  // Under the commit lock, except for WriteHistory::TryWatch.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_COMMITTER_H_
