#ifndef WIDETABLE_STORAGE_INGEST_INGEST_CONTEXT_H_
#define WIDETABLE_STORAGE_INGEST_INGEST_CONTEXT_H_

#include <atomic>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/executor.h"
#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/base/task_pool.h"
#include "storage/clock/commit_clock.h"
#include "storage/commit/committer.h"
#include "storage/commit/disk_reserve.h"
#include "storage/memtable/memtable_maker.h"
#include "storage/metrics/monitor.h"
#include "storage/version/file_allocator.h"
#include "storage/version/version_set.h"

namespace widetable::internal {

// Keeps ingests from creating files in a directory whose database has been closed, and which
// another process may have opened since. Thread-safe.
class IngestGate {
 public:
  explicit IngestGate(const DiskReserve& reserve) : reserve_(reserve) {}

  // Does `work`, unless the gate is closed, or the only free space is the reserve's.
  absl::Status Pass(absl::FunctionRef<absl::Status()> work) {
    MutexLock lock(mutex_);
    if (closed_) return DatabaseClosed();
    if (reserve_.lent()) return absl::ResourceExhaustedError("the disk is too full for an ingest");
    ++inside_;
    lock.Unlock();
    absl::Status status = CatchOutOfMemory(work);
    const MutexLock relock(mutex_);
    --inside_;
    left_.NotifyAll();
    return status;
  }

  // Waits for the work in progress, which should give up once closed() is set.
  void Close() {
    const MutexLock lock(mutex_);
    closed_ = true;
    while (inside_ > 0) left_.Wait(mutex_);
  }
  const std::atomic<bool>& closed() const { return closed_; }

 private:
  const DiskReserve& reserve_;
  Mutex mutex_;
  CondVar left_;
  int inside_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<bool> closed_ = false;
};

// The parts of an open database that an ingest works with.
struct IngestContext {
  VersionSet& versions;
  FileAllocator& files;
  CommitClock& clock;
  Committer& committer;
  const MemtableMaker& memtables;
  TaskPool& tasks;
  // For work that may take so long that only background threads should help with it.
  TaskPool& long_tasks;
  Executor& executor;
  Monitor& monitor;
  IngestGate& gate;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_INGEST_INGEST_CONTEXT_H_
