#ifndef WIDETABLE_ENGINE_ENGINE_H_
#define WIDETABLE_ENGINE_ENGINE_H_

#include <cstddef>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/executor.h"
#include "base/file_system.h"
#include "base/ids.h"
#include "base/retry.h"
#include "changes/signal.h"
#include "compaction/compactor.h"
#include "compaction/core.h"
#include "engine/budget.h"
#include "engine/committer.h"
#include "engine/environment.h"
#include "engine/recovery.h"
#include "widetable/database.h"
#include "widetable/statistics.h"

namespace widetable::internal {

// An open database: it owns the parts, runs the background work, and closes when it is destroyed.
// Every handle shares its ownership. Thread-safe.
class Engine {
 public:
  static absl::StatusOr<std::shared_ptr<Engine>> Open(const std::filesystem::path& directory,
                                                      const Options& options,
                                                      const Environment& environment);
  // For what has been loaded and replayed.
  Engine(StoredDatabase stored, const Options& options, std::shared_ptr<Executor> executor);
  ~Engine() { Close().IgnoreError(); }

  Core& core() { return core_; }
  ChangeSignal& change_signal() { return change_signal_; }
  // For a read-only database, a time by which it had all that had been written.
  std::optional<Timestamp> frozen_at() const { return frozen_at_; }
  // FailedPrecondition if the database is read-only.
  absl::StatusOr<Committer*> committer();

  absl::Status CompactTable(TableId table);
  absl::Status WaitForCompaction();
  // Deletes the files that the view no longer has. What fails is left to the background.
  void Tidy();

  absl::StatusOr<Statistics> GetStatistics();
  absl::Status Close();

 private:
  void StartWriting(bool recovering, size_t compaction_threads);
  // Does some of the work that is not compaction, and says whether there was any.
  absl::StatusOr<bool> Maintain();

  const bool read_only_;
  const MemtableMaker memtables_;
  std::optional<Timestamp> frozen_at_;
  Core core_;
  ChangeSignal change_signal_;
  Compactor compactor_;
  Committer committer_;
  Retry maintenance_retry_{/*longest=*/8};  // The maintenance worker's.

  std::mutex close_mutex_;
  std::unique_ptr<FileLock> lock_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_ENGINE_H_
