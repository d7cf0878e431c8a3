#ifndef WIDETABLE_TABLET_LEDGER_H_
#define WIDETABLE_TABLET_LEDGER_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/directory.h"
#include "base/ids.h"
#include "base/threads.h"
#include "tablet/manifest.h"
#include "tablet/view.h"
#include "wal/timeline.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// Holds a database's current View, and keeps its manifest up to date.
//
// A change is published first and saved afterwards. Until it is saved, the files of the manifest on
// disk are kept, so a failed save loses nothing and the next one makes up for it. Thread-safe.
class Ledger {
 public:
  // `stored` is the manifest on disk.
  Ledger(Directory directory, const Manifest& stored, View view, const Timeline& timeline);

  // Null once it is closed.
  std::shared_ptr<const View> Current() const {
    Shard& shard = shards_[ThreadShard()];
    const std::lock_guard lock(shard.lock);
    return shard.view;
  }
  bool IsCurrent(const View* view) const { return current_.load() == view; }
  bool closed() const { return IsCurrent(nullptr); }

  // Publishes a changed copy of the view. `change` must be quick. If this throws, the view stays.
  void Edit(absl::FunctionRef<void(View&)> change);

  // Writes the manifest, if the view has changed and is not recovering.
  absl::Status Save();
  // The same, and also if only the time floor has moved.
  absl::Status SaveWithTimeFloor();
  bool last_save_failed() const { return last_save_failed_.load(); }
  // Whether the manifest lacks a reading of the clock that a later start needs in order to trust
  // it.
  bool clock_unsaved();
  // The size of the manifest that was last written or read.
  uint64_t manifest_bytes() const { return manifest_bytes_.load(std::memory_order_relaxed); }

  FileId NewFileId() { return FileId{next_file_++}; }

  // Lets go of the view. Nothing may be edited afterwards.
  void Close();

 private:
  // Each has a count of owners to itself, so that reads on different threads do not contend.
  struct alignas(kCacheLineBytes) Shard {
    SpinLock lock;
    std::shared_ptr<const View> view;
  };

  void Publish(const std::shared_ptr<View>& view);
  absl::Status Save(bool for_time_floor);
  absl::Status WriteManifest(bool for_time_floor);

  const Directory directory_;
  const DatabaseId database_;
  const Timeline& timeline_;
  std::atomic<uint64_t> next_file_;
  std::atomic<bool> last_save_failed_ = false;
  std::atomic<uint64_t> manifest_bytes_;

  alignas(kCacheLineBytes) std::atomic<const View*> current_ = nullptr;
  mutable std::array<Shard, kThreadShards> shards_;

  std::mutex edit_mutex_;
  std::shared_ptr<const View> view_;
  uint64_t edits_ = 0;

  std::mutex save_mutex_;  // Taken before edit_mutex_.
  uint64_t edits_saved_ = 0;
  Timestamp floor_saved_;
  std::optional<ClockRecord> clock_saved_;
  FileMap files_on_record_;  // Those of every manifest that a crash could leave.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_TABLET_LEDGER_H_
