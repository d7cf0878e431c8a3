// Locks with the annotations by which clang checks that guarded data is used only under its lock.
// The standard library's locks lack them. absl::Mutex has them, but in Debian's build it also looks
// for deadlocks at each call, which is too slow for a commit.

#ifndef WIDETABLE_COMMON_BASE_MUTEX_H_
#define WIDETABLE_COMMON_BASE_MUTEX_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "absl/base/attributes.h"
#include "absl/base/thread_annotations.h"
#include "common/base/threads.h"

// ABSL_UNLOCK_FUNCTION does not say which kind of lock it releases, and for MutexUnlock clang must
// know.
#if ABSL_HAVE_ATTRIBUTE(release_capability)
#define WT_EXCLUSIVE_UNLOCK_FUNCTION(...) __attribute__((release_capability(__VA_ARGS__)))
#else
#define WT_EXCLUSIVE_UNLOCK_FUNCTION(...)
#endif

namespace widetable::internal {

class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  bool try_lock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) { return mutex_.try_lock(); }

  // For a mutex that is usually held for less time than it takes to go to sleep and wake.
  void SpinThenLock() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    constexpr int kSpins = 100;
    for (int spin = 0; spin < kSpins; ++spin) {
      if (mutex_.try_lock()) return;
      Relax();
    }
    mutex_.lock();
  }

 private:
  friend class CondVar;

  std::mutex mutex_;
};

// It costs half as much as a Mutex. Its holder must not block.
class ABSL_LOCKABLE SpinLock {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    for (Backoff backoff; held_.exchange(true, std::memory_order_acquire);) backoff.Wait();
  }
  void unlock() ABSL_UNLOCK_FUNCTION() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

// Holds a Mutex or a SpinLock until the end of its scope, or until Unlock.
template <class Lockable>
class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Lockable& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(&mutex) {
    mutex.lock();
  }
  MutexLock(Lockable& mutex, std::adopt_lock_t /*held*/) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex)
      : mutex_(&mutex) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() {
    if (mutex_ != nullptr) mutex_->unlock();
  }

  void Unlock() ABSL_UNLOCK_FUNCTION() {
    mutex_->unlock();
    mutex_ = nullptr;
  }

 private:
  Lockable* mutex_;
};

// Lets go of a lock that is held, and takes it again at the end of its scope.
template <class Lockable>
class ABSL_SCOPED_LOCKABLE MutexUnlock {
 public:
  explicit MutexUnlock(Lockable& mutex) WT_EXCLUSIVE_UNLOCK_FUNCTION(mutex) : mutex_(mutex) {
    mutex.unlock();
  }
  MutexUnlock(const MutexUnlock&) = delete;
  MutexUnlock& operator=(const MutexUnlock&) = delete;
  ~MutexUnlock() ABSL_UNLOCK_FUNCTION() { mutex_.lock(); }

 private:
  Lockable& mutex_;
};

// A condition variable for Mutex. For a wait that a stop request must interrupt, use
// std::condition_variable_any, which works with Mutex directly.
class CondVar {
 public:
  // It may return for no reason, so call it in a loop.
  void Wait(Mutex& mutex) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    variable_.wait(lock);
    lock.release();
  }

  // The same. False once the deadline has passed.
  bool WaitUntil(Mutex& mutex, std::chrono::steady_clock::time_point deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    const std::cv_status status = variable_.wait_until(lock, deadline);
    lock.release();
    return status == std::cv_status::no_timeout;
  }

  void NotifyAll() { variable_.notify_all(); }

 private:
  std::condition_variable variable_;
};

// False if a stop was requested first.
inline bool SleepUntil(std::chrono::steady_clock::time_point deadline,
                       const std::stop_token& stop) {
  Mutex mutex;
  const MutexLock lock(mutex);
  std::condition_variable_any().wait_until(mutex, stop, deadline, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_MUTEX_H_
