#ifndef WIDETABLE_STORAGE_VERSION_MANIFEST_WRITER_H_
#define WIDETABLE_STORAGE_VERSION_MANIFEST_WRITER_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/mutex.h"
#include "storage/clock/commit_clock.h"
#include "storage/version/current_view.h"
#include "storage/version/file_allocator.h"
#include "storage/version/manifest.h"

namespace widetable::internal {

// Keeps the manifest on disk up to date with the current view. Thread-safe.
//
// After a failed save, a crash could leave either the old or the new manifest. So the files that
// either one lists are kept from deletion until a later save succeeds.
class ManifestWriter {
 public:
  // `stored` is the manifest on disk. The other arguments must outlast this.
  ManifestWriter(const Manifest& stored, const CurrentView& view, const FileAllocator& files,
                 const CommitClock& clock);

  // `sync` makes the published commits durable. Call this before any save.
  void set_log_sync(std::function<absl::Status()> sync) { sync_log_ = std::move(sync); }

  // Writes the manifest, if the view has changed and is not recovering.
  absl::Status Save();
  // Like Save, but also writes the manifest if only the stored clock state has changed.
  absl::Status SaveWithTime();
  // Writes the manifest of a view that is not published yet, and then calls `publish`, which must
  // make it the current one in one edit. Nothing else may edit the view meanwhile. If it fails
  // once the manifest may be in place, the error says that the outcome is unknown.
  absl::Status SaveAhead(const View& next, absl::FunctionRef<void()> publish);

  // Waits for a save in progress, and lets go of the files.
  void Close();

  bool last_save_failed() const { return last_save_failed_.load(); }
  // Whether the clock record has changed in a way that must be saved, because the next open needs
  // it to decide whether to trust the system clock.
  bool clock_unsaved();
  // The size of the manifest that was last written or read.
  uint64_t manifest_bytes() const { return manifest_bytes_.load(std::memory_order_relaxed); }

 private:
  absl::Status Save(bool for_time);
  absl::Status WriteIfDue(bool for_time) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Manifest ManifestOf(const View& view) const;
  absl::Status Write(Manifest manifest) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const CurrentView& view_;
  const FileAllocator& files_;
  const CommitClock& clock_;
  std::function<absl::Status()> sync_log_;
  std::atomic<bool> last_save_failed_ = false;
  std::atomic<uint64_t> manifest_bytes_;

  Mutex mutex_;
  // View::edits as of the manifest on disk. Nothing if that manifest has an earlier format.
  std::optional<uint64_t> edits_saved_ ABSL_GUARDED_BY(mutex_);
  // Whether the last Write went as far as to rename its manifest into place.
  bool renamed_ ABSL_GUARDED_BY(mutex_) = false;
  Timestamp floor_saved_ ABSL_GUARDED_BY(mutex_);
  std::optional<ClockRecord> clock_saved_ ABSL_GUARDED_BY(mutex_);
  FileMap files_on_record_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_MANIFEST_WRITER_H_
