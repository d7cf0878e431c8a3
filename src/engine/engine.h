#ifndef WIDETABLE_ENGINE_ENGINE_H_
#define WIDETABLE_ENGINE_ENGINE_H_

#include <cstddef>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/executor.h"
#include "base/file_pins.h"
#include "base/ids.h"
#include "base/writer_lock.h"
#include "changes/signal.h"
#include "compaction/compactor.h"
#include "compaction/core.h"
#include "engine/budget.h"
#include "engine/committer.h"
#include "engine/disk_reserve.h"
#include "engine/environment.h"
#include "engine/housekeeper.h"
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
  Engine(StoredDatabase stored, const Options& options, TimeSource time,
         std::shared_ptr<Executor> executor);
  ~Engine() { Close().IgnoreError(); }

  Core& core() { return core_; }
  ChangeSignal& change_signal() { return change_signal_; }
  // For a read-only database, a time by which it had all that had been written.
  std::optional<Timestamp> frozen_at() const { return frozen_at_; }
  // FailedPrecondition if the database is read-only.
  absl::StatusOr<Committer*> committer();

  // These free space, or may, and so can draw on the disk reserve.
  absl::Status RunWithRoom(absl::FunctionRef<absl::Status()> work) {
    return reserve_.RunWithRoom(work);
  }
  absl::Status ChangeCatalog(absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide);
  absl::Status Flush();
  absl::Status CompactTable(TableId table);
  absl::Status WaitForCompaction();
  // These two follow a drop, so that its space comes back. What fails is left to the background.
  void DeleteObsoleteFiles() { housekeeper_.DeleteObsoleteFiles().IgnoreError(); }
  void FlushIfDiskIsNearlyFull() noexcept;

  absl::StatusOr<Statistics> GetStatistics();
  absl::Status Close();

 private:
  absl::Status StartWriting(size_t compaction_threads);
  absl::Status StopWriting();

  const bool read_only_;
  const MemtableMaker memtables_;
  std::optional<Timestamp> frozen_at_;
  std::mutex close_mutex_;
  std::optional<WriterLock> writer_lock_;
  std::optional<FilePins> pins_;

  Core core_;
  ChangeSignal change_signal_;
  DiskReserve reserve_;
  Compactor compactor_;
  Committer committer_;
  Housekeeper housekeeper_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_ENGINE_ENGINE_H_
