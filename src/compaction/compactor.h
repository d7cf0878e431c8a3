#ifndef WIDETABLE_COMPACTION_COMPACTOR_H_
#define WIDETABLE_COMPACTION_COMPACTOR_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/ids.h"
#include "compaction/core.h"
#include "compaction/jobs.h"
#include "compaction/policy.h"

namespace widetable::internal {

// Chooses the most urgent job among all tablets, and runs it on the calling thread. Jobs on
// different tablets may run at once. Thread-safe.
class Compactor {
 public:
  explicit Compactor(Core& core) : core_(core) {}

  // For a background thread: runs a job if one is due, and says whether one succeeded. A failure is
  // reported as an event, and for a while only newer runs of that tablet are merged.
  bool Poll();

  // Runs or waits for a job. False if none was due or running.
  absl::StatusOr<bool> Help();

  // Merges all runs of each of the table's tablets.
  absl::Status CompactTable(TableId table);

  bool busy() const { return running_.load() > 0; }

  // Cancels the jobs that are running, waits for them, and starts no more.
  void Stop();

 private:
  enum class Patience : uint8_t { kSkipFailing, kTryAll };

  // These need core_.tablets_mutex.
  std::optional<Job> Choose(Patience patience);
  std::optional<Job> Reserve(TableId table, std::string_view key, const Plan& plan);
  // These let go of the lock meanwhile.
  absl::Status Save(std::unique_lock<std::mutex>& lock);
  absl::Status Run(Job job, std::unique_lock<std::mutex>& lock);

  Core& core_;
  std::atomic<bool> stopped_ = false;
  // Changed under core_.tablets_mutex.
  std::atomic<int> running_ = 0;
  size_t unsaved_jobs_ = 0;
  std::condition_variable job_ended_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMPACTION_COMPACTOR_H_
