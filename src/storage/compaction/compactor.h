#ifndef WIDETABLE_STORAGE_COMPACTION_COMPACTOR_H_
#define WIDETABLE_STORAGE_COMPACTION_COMPACTOR_H_

#include <atomic>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/base/task_pool.h"
#include "storage/clock/commit_clock.h"
#include "storage/compaction/job_picker.h"
#include "storage/compaction/jobs.h"
#include "storage/metrics/load.h"
#include "storage/metrics/monitor.h"
#include "storage/version/file_allocator.h"
#include "storage/version/version_set.h"

namespace widetable::internal {

// Chooses the most urgent job among all tablets, and runs it on the calling thread. Jobs on
// different tablets may run at once. Thread-safe.
class Compactor {
 public:
  // The arguments must outlast it.
  Compactor(VersionSet& versions, FileAllocator& files, CommitClock& clock, LoadSampler& load,
            Monitor& monitor, TaskPool& helpers)
      : versions_(versions),
        files_(files),
        clock_(clock),
        load_(load),
        monitor_(monitor),
        helpers_(helpers) {}

  // For a background thread: runs a job if one is due, and says whether one succeeded. A failure is
  // reported as an event, and for a while only newer runs of that tablet are merged.
  bool Poll();
  // Runs a job, or helps with one that is running. False if none was due or running.
  absl::StatusOr<bool> RunOrAwaitJob();
  // Merges all runs of each of the table's tablets.
  absl::Status CompactTable(TableId table);

  bool busy() const { return versions_.has_reservations(); }
  // Cancels the jobs that are running, waits for them, and starts no more.
  void Stop();

 private:
  absl::Status CompactEachTablet(TableId table,
                                 absl::FunctionRef<size_t(const Tablet&)> newest_runs);
  // The jobs that these return must be passed to Run, which releases their tablets.
  std::vector<Job> Choose(RetryMode retry);
  std::vector<Job> Reserve(absl::FunctionRef<std::vector<PickedJob>(const View&)> pick);
  absl::Status Run(std::span<Job> jobs) noexcept;
  void HelpUntilRelease(uint64_t releases);
  absl::Status Save();

  VersionSet& versions_;
  FileAllocator& files_;
  CommitClock& clock_;
  LoadSampler& load_;
  Monitor& monitor_;
  TaskPool& helpers_;
  std::atomic<bool> stopped_ = false;
  std::atomic<size_t> unsaved_jobs_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_COMPACTOR_H_
