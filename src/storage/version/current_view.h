#ifndef WIDETABLE_STORAGE_VERSION_CURRENT_VIEW_H_
#define WIDETABLE_STORAGE_VERSION_CURRENT_VIEW_H_

#include <array>
#include <atomic>
#include <memory>

#include "absl/functional/function_ref.h"
#include "common/base/mutex.h"
#include "common/base/threads.h"
#include "storage/version/view.h"

namespace widetable::internal {

// The pointer to a database's current View, made cheap for many threads to copy. Thread-safe.
class CurrentView {
 public:
  explicit CurrentView(View view);

  // Null once it is closed. During an Edit it may still return the view from before.
  std::shared_ptr<const View> Get() const {
    Shard& shard = shards_[ThreadShard()];
    const MutexLock lock(shard.lock);
    return shard.view;
  }
  // Like Get, but waits for an Edit in progress. So successive calls never go back to an older
  // view.
  std::shared_ptr<const View> GetLatest() const;
  bool Is(const View* view) const { return current_.load() == view; }

  // Publishes a changed copy of the view. `change` must be quick. If this throws, the view stays.
  void Edit(absl::FunctionRef<void(View&)> change);
  // Lets go of the view. Nothing may be edited afterwards.
  void Close();

 private:
  // Each has a reference count of its own, so that reads on different threads do not contend.
  struct alignas(kCacheLineBytes) Shard {
    SpinLock lock;
    std::shared_ptr<const View> view ABSL_GUARDED_BY(lock);
  };

  void Publish(const std::shared_ptr<View>& view) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  alignas(kCacheLineBytes) std::atomic<const View*> current_ = nullptr;
  mutable std::array<Shard, kThreadShards> shards_;
  mutable Mutex mutex_;
  std::shared_ptr<const View> view_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_CURRENT_VIEW_H_
