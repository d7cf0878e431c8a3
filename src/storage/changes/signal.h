#ifndef WIDETABLE_STORAGE_CHANGES_SIGNAL_H_
#define WIDETABLE_STORAGE_CHANGES_SIGNAL_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <stop_token>

#include "common/base/mutex.h"

namespace widetable::internal {

// Wakes the readers of a database's change streams. With none waiting, it takes no lock.
// Thread-safe.
class ChangeSignal {
 public:
  // Read the count before looking for records, and then pass it to Wait, so that no wake-up is
  // missed.
  uint64_t count() const { return count_.load(); }

  void Raise() {
    ++count_;
    if (waiting_.load() == 0) return;
    const MutexLock lock(mutex_);
    raised_.notify_all();
  }

  // Returns once it has been raised since `seen`, at `deadline`, or on a stop request.
  void Wait(uint64_t seen, std::chrono::steady_clock::time_point deadline,
            const std::stop_token& stop) {
    const MutexLock lock(mutex_);
    ++waiting_;
    raised_.wait_until(mutex_, stop, deadline, [&] { return count() != seen; });
    --waiting_;
  }

 private:
  std::atomic<uint64_t> count_ = 0;
  std::atomic<int> waiting_ = 0;
  Mutex mutex_;
  std::condition_variable_any raised_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CHANGES_SIGNAL_H_
