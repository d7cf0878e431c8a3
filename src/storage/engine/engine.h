#ifndef WIDETABLE_STORAGE_ENGINE_ENGINE_H_
#define WIDETABLE_STORAGE_ENGINE_ENGINE_H_

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/executor.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/base/task_pool.h"
#include "storage/backfill/database_parts.h"
#include "storage/changes/signal.h"
#include "storage/commit/committer.h"
#include "storage/commit/disk_reserve.h"
#include "storage/compaction/compactor.h"
#include "storage/engine/budget.h"
#include "storage/engine/environment.h"
#include "storage/engine/housekeeper.h"
#include "storage/engine/memory_loan.h"
#include "storage/engine/recovery.h"
#include "storage/file/file_pins.h"
#include "storage/file/writer_lock.h"
#include "storage/ingest/ingest_context.h"
#include "storage/metrics/load.h"
#include "storage/metrics/monitor.h"
#include "storage/read/read_meter.h"
#include "storage/version/version_set.h"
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

  const VersionSet& versions() const { return versions_; }
  ReadMeter& read_meter() { return read_meter_; }
  LoadSampler& load() { return load_; }
  const CommitClock& clock() const { return clock_; }
  LoadWindows RecentLoad() { return load_.Recent(clock_.Peek().moment.time); }
  ChangeSignal& change_signal() { return change_signal_; }
  const IngestContext& ingest_context() const { return ingest_context_; }
  static SharedParts PartsOf(const std::shared_ptr<Engine>& engine) {
    return {engine, &engine->parts_};
  }
  const Directory& directory() const { return files_.directory(); }
  DatabaseId id() const { return files_.store()->database(); }
  // Set for a read-only database: it contains every commit that was made before this time.
  std::optional<Watermark> frozen_at() const { return frozen_at_; }
  // FailedPrecondition if the database is read-only.
  absl::StatusOr<Committer*> committer();

  // These operations may free disk space, so they are allowed to use the disk reserve.
  absl::Status RunWithRoom(absl::FunctionRef<absl::Status()> work) {
    return reserve_.RunWithRoom(work);
  }
  absl::Status ChangeCatalog(absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide);
  absl::Status Flush();
  absl::Status CompactTable(TableId table);
  absl::Status WaitForCompaction();
  // Called after a drop, to give its disk space back promptly. If they fail, background work tries
  // again later.
  void DeleteObsoleteFiles() { housekeeper_.DeleteObsoleteFiles().IgnoreError(); }
  void FlushIfDiskIsNearlyFull() noexcept;

  absl::StatusOr<Statistics> GetStatistics();
  absl::Status Close();

 private:
  absl::Status StartWriting(size_t compaction_threads);
  bool KeepHouse();
  absl::Status StopWriting();

  const bool read_only_;
  const std::shared_ptr<HugePageSupply> pages_;
  const MemtableMaker memtables_;
  std::optional<Watermark> frozen_at_;
  // Held by Close, so that a second caller waits for the first.
  Mutex close_mutex_;
  std::optional<WriterLock> writer_lock_;
  std::optional<FilePins> pins_ ABSL_GUARDED_BY(close_mutex_);

  // Each part uses only those above it.
  const std::shared_ptr<Executor> executor_;
  Monitor monitor_;
  // A throttled writer helps only with the first of these, whose tasks are brief.
  TaskPool tasks_;
  TaskPool long_tasks_;
  TaskPool compaction_tasks_;
  CommitClock clock_;
  FileAllocator files_;
  MemoryLoan loan_;
  VersionSet versions_;
  LoadSampler load_;
  ReadMeter read_meter_;
  ChangeSignal change_signal_;
  Compactor compactor_;
  DiskReserve reserve_;
  MemtableRotator rotator_;
  Throttle throttle_;
  Committer committer_;
  Housekeeper housekeeper_;
  IngestGate ingest_gate_{reserve_};
  const IngestContext ingest_context_;
  const DatabaseParts parts_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_ENGINE_ENGINE_H_
