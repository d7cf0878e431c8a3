#ifndef WIDETABLE_STORAGE_COMMIT_MEMTABLE_ROTATOR_H_
#define WIDETABLE_STORAGE_COMMIT_MEMTABLE_ROTATOR_H_

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/executor.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/base/status.h"
#include "common/base/task_pool.h"
#include "storage/file/file_reaper.h"
#include "storage/memtable/memtable_maker.h"
#include "storage/metrics/monitor.h"
#include "storage/version/version_set.h"
#include "storage/wal/wal_writer.h"

namespace widetable::internal {

// Keeps a memtable and a log file ready for commits, and retires both once they are flushed.
//
// The manifest lists log files before they are needed. So changing memtables takes no I/O, a
// missing log is always noticed, and a writer that finds no spare log has to wait for a flush, or
// do it. A database that is closed, or has not been written since it was opened, has no logs.
class MemtableRotator {
 public:
  // The view's logs, if it has any, are those that it was recovered from. `on_synced` is passed on
  // to each WalWriter. The references must outlast this.
  MemtableRotator(VersionSet& versions, FileAllocator& files, CommitClock& clock, Monitor& monitor,
                  Executor& executor, TaskPool& helpers, MemtableMaker memtables,
                  std::function<void(Sequence)> on_synced);

  // These are for the holder of the commit lock.

  // Makes sure that there is a working log, and a memtable with room.
  absl::Status MakeRoom();
  bool has_room() const { return log_ != nullptr && !log_->failed() && !newest_->full(); }
  // Makes sure that the memtable is empty, unless broken() is true.
  absl::Status Seal();
  // Flushes every memtable, and saves a manifest without logs. It is how recovery ends, and the way
  // back from a failed log, whose file is never trusted again. Commits that failed are dropped.
  absl::Status FlushAllAndResetLogs();
  // After FlushAllAndResetLogs, for commits that have been stamped but go to no log. `install` must
  // make them durable, put a new memtable in the view, and return that. If it fails, the commits
  // are left behind as those of a failed log are.
  absl::Status CommitWithoutLog(
      absl::FunctionRef<absl::StatusOr<const Memtable*>(const MemtableMaker&)> install);
  // Refuses all further work. Any thread may call it.
  void Close();
  const std::shared_ptr<WalWriter>& log() const { return log_; }
  size_t memtable_capacity() const { return memtables_.capacity(); }

  // These are for any thread.

  // Whether it needs FlushAllAndResetLogs before anything else.
  bool broken() const;
  // Whether sealed memtables wait for FlushSealed.
  bool behind() const;
  // Returns once the memtables that are sealed by now are in files, and a manifest says so.
  absl::Status FlushSealed();
  // Makes the published commits that are in the log survive a power cut.
  absl::Status SyncLog();

 private:
  // The right to flush and to change the list of logs, which one thread holds at a time. It is not
  // a mutex because a waiting thread must be able to stop waiting when another has done its work.
  class ABSL_LOCKABLE FlushRight {};
  class FlushLock;

  absl::Status StartLog();
  absl::Status FlushUntil(absl::FunctionRef<bool()> done);

  absl::Status FlushAll() ABSL_EXCLUSIVE_LOCKS_REQUIRED(flush_right_);
  absl::Status FlushOne() ABSL_EXCLUSIVE_LOCKS_REQUIRED(flush_right_);
  absl::Status AddSpareLogs() ABSL_EXCLUSIVE_LOCKS_REQUIRED(flush_right_);
  absl::Status Save() ABSL_EXCLUSIVE_LOCKS_REQUIRED(flush_right_);
  void AddMemtable();

  VersionSet& versions_;
  FileAllocator& files_;
  CommitClock& clock_;
  Monitor& monitor_;
  Executor& executor_;
  TaskPool& helpers_;
  const MemtableMaker memtables_;
  const std::function<void(Sequence)> on_synced_;
  // Made in advance, since they are needed where nothing may fail.
  const absl::Status closed_status_ = DatabaseClosed();
  const absl::Status recovering_status_ =
      absl::UnavailableError("the database is recovering from an error");
  const Memtable* newest_ = nullptr;  // The current view's first. Under the commit lock.
  bool troubled_ = false;             // Whether an error has stopped writes. Under the commit lock.

  FlushRight flush_right_;
  // Keeps each log from being deleted while a manifest on disk may list it.
  std::map<FileId, FileClaim> claims_ ABSL_GUARDED_BY(flush_right_);
  // Listed in the view, but perhaps in no manifest yet.
  std::vector<LogFile> unsaved_ ABSL_GUARDED_BY(flush_right_);

  mutable Mutex mutex_;
  CondVar changed_;
  bool flushing_ ABSL_GUARDED_BY(mutex_) = false;
  std::shared_ptr<WalWriter>
      log_;  // Changed with the commit lock, the flush right and the mutex all held.
  // While there is no log: why the logs could not be reset.
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  std::vector<LogFile> spares_ ABSL_GUARDED_BY(mutex_);
  Sequence sealed_ ABSL_GUARDED_BY(mutex_);  // The last commit that is not in the newest memtable.
  // The last commit that is in the files of a durable manifest.
  Sequence saved_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_MEMTABLE_ROTATOR_H_
