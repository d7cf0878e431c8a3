#ifndef WIDETABLE_ENGINE_JOURNAL_H_
#define WIDETABLE_ENGINE_JOURNAL_H_

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/executor.h"
#include "base/file_reaper.h"
#include "base/ids.h"
#include "base/status.h"
#include "compaction/core.h"
#include "engine/budget.h"
#include "wal/log.h"

namespace widetable::internal {

// Keeps a memtable and a log file ready for commits, and retires both once they are flushed.
//
// The manifest lists log files before they are needed. So changing memtables takes no I/O, a
// missing log is always noticed, and a writer that finds no spare log has to wait for a flush, or
// do it. A database that is closed, or has not been written since it was opened, has no logs.
class Journal {
 public:
  // The view's logs, if it has any, are those that it was recovered from.
  Journal(Core& core, MemtableMaker memtables, std::function<void(Sequence)> on_synced);

  // These are for the holder of the commit lock.

  // Makes sure that there is a working log, and a memtable with room.
  absl::Status MakeRoom();
  bool has_room() const { return log_ != nullptr && !log_->failed() && !newest_->full(); }
  // Makes sure that the memtable is empty, unless the journal is broken.
  absl::Status Seal();
  // Flushes every memtable, and saves a manifest without logs. It is how recovery ends, and the way
  // back from a failed log, whose file is never trusted again. Commits that failed are dropped.
  absl::Status Settle();
  // Refuses all further work. Any thread may call it.
  void Close();
  const std::shared_ptr<Log>& log() const { return log_; }

  // These are for any thread.

  // Whether it needs Settle before anything else.
  bool broken() const;
  // Whether sealed memtables wait for FlushSealed.
  bool behind() const;
  // Returns once the memtables that are sealed by now are in files, and a manifest says so.
  absl::Status FlushSealed();

 private:
  class Turn;

  absl::Status StartLog();
  absl::Status FlushUntil(absl::FunctionRef<bool()> done);
  // These need the turn.
  absl::Status FlushAll();
  absl::Status FlushOne();
  absl::Status AddSpareLogs();
  absl::Status Save();
  void AddMemtable();

  Core& core_;
  const MemtableMaker memtables_;
  const std::function<void(Sequence)> on_synced_;
  // Made in advance, since they are needed where nothing may fail.
  const absl::Status closed_status_ = DatabaseClosed();
  const absl::Status unsettled_status_ =
      absl::UnavailableError("the database is recovering from an error");
  const Memtable* newest_ = nullptr;  // The current view's first. Under the commit lock.
  bool troubled_ = false;             // Whether an error has stopped writes. Under the commit lock.

  // Only one thread at a time flushes or changes the list of logs: the one that has the turn.
  std::map<FileId, FileClaim> claims_;  // On each log that a manifest on disk may list.
  std::vector<LogFile> unsaved_;        // Listed in the view, but perhaps in no manifest yet.

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool turn_taken_ = false;
  std::shared_ptr<Log> log_;  // Changed with the commit lock, the turn and the mutex all held.
  absl::Status failure_;      // Why it is not settled, while there is no log.
  std::vector<LogFile> spares_;
  Sequence sealed_;  // The last commit that is not in the newest memtable.
  Sequence saved_;   // The last commit that is in the files of a durable manifest.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_JOURNAL_H_
