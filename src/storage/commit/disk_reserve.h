#ifndef WIDETABLE_STORAGE_COMMIT_DISK_RESERVE_H_
#define WIDETABLE_STORAGE_COMMIT_DISK_RESERVE_H_

#include <atomic>
#include <cstdint>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/mutex.h"
#include "storage/file/directory.h"
#include "storage/metrics/monitor.h"
#include "storage/version/version_set.h"
#include "storage/version/view.h"

namespace widetable::internal {

// A file that holds disk space for the day when the volume is full.
//
// Giving space back takes space: the memtables must be flushed, and a new manifest written, before
// any file can be deleted. So a write is accepted only if the reserve is large enough for both.
// When work that frees space fails for lack of room, the reserve is deleted and the work is tried
// again. Thread-safe.
class DiskReserve {
 public:
  DiskReserve(Directory directory, const VersionSet& versions, Monitor& monitor)
      : directory_(std::move(directory)), versions_(versions), monitor_(monitor) {}

  // Makes sure that it is large enough for `view` and a commit of `incoming_bytes`.
  // ResourceExhausted if the disk has no room for that. It is for the holder of the commit lock.
  absl::Status Cover(const View& view, uint64_t incoming_bytes) {
    const uint64_t needed = BytesNeeded(view, incoming_bytes);
    if (needed <= held_.load(std::memory_order_relaxed) && !refusing_) return absl::OkStatus();
    return CoverSlowly(needed);
  }

  // Makes it just as large as the current view needs, if it can.
  void Fit() noexcept;
  // Calls Fit one last time and then leaves the file alone, because another writer may open the
  // directory.
  void Close() noexcept;

  // Runs `work`. If the disk was too full for it, runs it once more with the reserve's space.
  absl::Status RunWithRoom(absl::FunctionRef<absl::Status()> work);

  // Whether RunWithRoom has released the reserve's space for its work. Nothing else may take that
  // space meanwhile.
  bool lent() const { return lent_bytes_.load() > 0; }
  // Whether the last attempt to make it large enough failed.
  bool is_short() const { return is_short_.load(); }
  // Whether writes are being refused for lack of room, or soon will be.
  bool IsDiskNearlyFull() const;

 private:
  uint64_t BytesNeeded(const View& view, uint64_t incoming_bytes) const;
  absl::Status CoverSlowly(uint64_t needed);
  absl::Status Grow(uint64_t needed);
  absl::Status Resize(uint64_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Directory directory_;
  const VersionSet& versions_;
  Monitor& monitor_;

  bool refusing_ = false;           // Whether the last Cover failed. Under the commit lock.
  std::atomic<uint64_t> held_ = 0;  // Changed under the mutex.
  std::atomic<uint64_t> lent_bytes_ = 0;
  std::atomic<bool> is_short_ = false;
  Mutex mutex_;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_DISK_RESERVE_H_
