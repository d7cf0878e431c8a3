#ifndef WIDETABLE_CLOUD_SERVER_MEMORY_POOL_H_
#define WIDETABLE_CLOUD_SERVER_MEMORY_POOL_H_

#include <condition_variable>
#include <cstddef>
#include <list>
#include <optional>
#include <stop_token>

#include "cloud/server/clock.h"
#include "common/base/mutex.h"

namespace widetable::server {

// Counts the bytes that calls hold, and makes them wait for more, first come first served. The
// oldest reservation may always grow, so a call that needs more than the capacity still runs, and
// calls that wait while they hold memory cannot deadlock. The others together stay within the
// capacity. Thread-safe.
class MemoryPool {
 public:
  class Reservation {
   public:
    explicit Reservation(MemoryPool& pool) : pool_(pool) {}
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() { Release(); }

    // These two are for one thread at a time. GrowTo returns false on a stop request.
    bool GrowTo(size_t bytes, const std::stop_token& stop);
    void Release();

    size_t bytes() const;
    // Present while GrowTo waits.
    std::optional<Clock::time_point> waiting_since() const;

   private:
    friend class MemoryPool;

    MemoryPool& pool_;
    // The pool's mutex guards these, though the thread that changes them may read them without.
    size_t bytes_ = 0;
    std::optional<Clock::time_point> waiting_since_;
    std::optional<std::list<Reservation*>::iterator> place_;
  };

  explicit MemoryPool(size_t capacity) : capacity_(capacity) {}

  bool HasWaiters() const;

 private:
  bool MayGrow(const Reservation& reservation, size_t extra) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t capacity_;
  mutable internal::Mutex mutex_;
  std::condition_variable_any changed_;
  size_t used_ ABSL_GUARDED_BY(mutex_) = 0;
  // Those that hold or wait, oldest first.
  std::list<Reservation*> reservations_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_MEMORY_POOL_H_
