#ifndef WIDETABLE_STORAGE_CONFLICT_RANGE_LOCK_H_
#define WIDETABLE_STORAGE_CONFLICT_RANGE_LOCK_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include "common/base/mutex.h"
#include "storage/conflict/key_set.h"

namespace widetable::internal {

using SteadyTime = std::chrono::steady_clock::time_point;

// Keeps younger writers away from the rows that a transaction reads, so that it cannot starve. It
// is Spanner's wound-wait: a younger writer waits for the holder, and an older one breaks the lock.
// Nobody waits for a younger one, so there is no deadlock.
//
// A lock only helps its holder to get through. If it is broken, the holder's reads are checked as
// if there had been none. Thread-safe.
class RangeLock {
 public:
  // While one exists, the holder is inside the library, and so is not idle however long that takes.
  class Busy {
   public:
    // `lock` may be null.
    explicit Busy(std::shared_ptr<RangeLock> lock) : lock_(std::move(lock)) {
      if (lock_ != nullptr) ++lock_->busy_;
    }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() {
      if (lock_ == nullptr) return;
      lock_->Renew();
      --lock_->busy_;
    }

   private:
    const std::shared_ptr<RangeLock> lock_;
  };

  // `age` is when the holder first tried. A holder that is idle for `patience` may be stuck, and is
  // not waited for any longer.
  RangeLock(KeySet keys, SteadyTime age, std::optional<SteadyTime::duration> patience);

  const KeySet& keys() const { return keys_; }
  // Whether no other commit has written to its keys since it was taken.
  bool held() const { return held_.load(); }

  // For the holder: says that it is still at work.
  void Renew();
  void End();
  // For another commit that writes to the keys.
  void Break();
  // Whether that commit came from the holder's own thread, against which no lock can help.
  bool broken_by_holder() const { return broken_by_holder_.load(); }

  // Whether the calling thread, as a writer of this age, must wait before it writes to the keys.
  bool Blocks(SteadyTime age) const;
  // Returns when that may have changed, at `deadline`, or on a stop request.
  void Await(SteadyTime deadline, const std::stop_token& stop);

 private:
  SteadyTime Lapses() const;

  KeySet keys_;
  const SteadyTime age_;
  const std::optional<SteadyTime::duration> patience_;
  // The holder's thread must not wait for itself.
  const std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<SteadyTime> lapses_ = SteadyTime::max();
  std::atomic<int> busy_ = 0;
  std::atomic<bool> held_ = true;
  std::atomic<bool> broken_by_holder_ = false;
  Mutex mutex_;
  std::condition_variable_any ended_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CONFLICT_RANGE_LOCK_H_
