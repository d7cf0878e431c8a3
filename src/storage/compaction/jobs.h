#ifndef WIDETABLE_STORAGE_COMPACTION_JOBS_H_
#define WIDETABLE_STORAGE_COMPACTION_JOBS_H_

#include <atomic>
#include <set>
#include <span>

#include "absl/status/status.h"
#include "common/base/task_pool.h"
#include "storage/compaction/policy.h"
#include "storage/metrics/monitor.h"
#include "storage/version/file_allocator.h"
#include "storage/version/version_set.h"

namespace widetable::internal {

// A plan, and the tablet that is reserved for it.
struct Job {
  Plan plan = {};
  std::set<FileId> linkable = {};  // See FileOptions.
  Reservation reserved = {};
  // The order of the oldest run that it works on, and whether a job has failed on the tablet's
  // runs.
  Sequence oldest_input{};
  bool failed_before = false;
  absl::Status status = {};  // Once it has run.
};

// What jobs work with.
struct JobContext {
  VersionSet& versions;
  FileAllocator& files;
  Monitor& monitor;
  TaskPool& helpers;
  const std::atomic<bool>& stop;  // A compaction gives up once it is set.
};

// Carries out the jobs and publishes their results, but does not save them. Flushes may go on
// meanwhile.
void RunJobs(std::span<Job> jobs, const JobContext& context) noexcept;

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_JOBS_H_
