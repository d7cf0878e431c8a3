#ifndef WIDETABLE_STORAGE_COMPACTION_COMPACTOR_H_
#define WIDETABLE_STORAGE_COMPACTION_COMPACTOR_H_

#include <atomic>
#include <cstddef>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/ids.h"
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
            Monitor& monitor)
      : versions_(versions), files_(files), clock_(clock), load_(load), monitor_(monitor) {}

  // For a background thread: runs a job if one is due, and says whether one succeeded. A failure is
  // reported as an event, and for a while only newer runs of that tablet are merged.
  bool Poll();
  // Runs a job, or waits for one that is running. False if none was due or running.
  absl::StatusOr<bool> RunOrAwaitJob();
  // Merges all runs of each of the table's tablets.
  absl::Status CompactTable(TableId table);

  bool busy() const { return versions_.has_reservations(); }
  // Cancels the jobs that are running, waits for them, and starts no more.
  void Stop();

 private:
  // Each job that these return must be passed to Run, which releases its tablet.
  std::optional<Job> Choose(RetryMode retry);
  std::optional<Job> MakeJob(Plan plan, std::optional<Reservation> reserved) noexcept;
  absl::Status Run(Job& job) noexcept;
  absl::Status Save();

  VersionSet& versions_;
  FileAllocator& files_;
  CommitClock& clock_;
  LoadSampler& load_;
  Monitor& monitor_;
  std::atomic<bool> stopped_ = false;
  std::atomic<size_t> unsaved_jobs_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_COMPACTOR_H_
