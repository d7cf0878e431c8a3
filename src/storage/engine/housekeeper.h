#ifndef WIDETABLE_STORAGE_ENGINE_HOUSEKEEPER_H_
#define WIDETABLE_STORAGE_ENGINE_HOUSEKEEPER_H_

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/retry.h"
#include "storage/commit/committer.h"
#include "storage/commit/disk_reserve.h"
#include "storage/metrics/monitor.h"
#include "storage/version/version_set.h"

namespace widetable::internal {

// The background work of a writer that is not compaction: flushing, dropping expired files,
// deleting obsolete ones, and watching the clock. Thread-safe, except that Poll is for one thread.
class Housekeeper {
 public:
  // The arguments must outlast it.
  Housekeeper(VersionSet& versions, FileReaper& reaper, CommitClock& clock, Monitor& monitor,
              Committer& committer, DiskReserve& reserve)
      : versions_(versions),
        reaper_(reaper),
        clock_(clock),
        monitor_(monitor),
        committer_(committer),
        reserve_(reserve) {}

  // Does what is due, and says whether that changed the tables.
  absl::StatusOr<bool> Run();
  // The same for a background thread. A failure is reported as an event, and tried again later.
  bool Poll();

  // Takes the files in which every cell has expired out of the tables, saves the manifest if that
  // or anything else calls for it, and deletes the files that it no longer lists.
  absl::StatusOr<bool> FreeSpace();
  // Saves the manifest, and deletes the files that it no longer lists.
  absl::Status DeleteObsoleteFiles();

  // Makes an event of each leap of the clock, and of each time that it falls behind.
  void ReportClock();

 private:
  void ReportFailureToDelete();

  VersionSet& versions_;
  FileReaper& reaper_;
  CommitClock& clock_;
  Monitor& monitor_;
  Committer& committer_;
  DiskReserve& reserve_;
  Retry retry_{/*longest=*/8};

  // What has been reported.
  std::atomic<uint64_t> leaps_ = 0;
  std::atomic<bool> clock_behind_ = false;
  std::atomic<bool> cannot_delete_ = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_ENGINE_HOUSEKEEPER_H_
