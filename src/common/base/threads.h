// For data that many threads touch for a few instructions at a time.
#ifndef WIDETABLE_COMMON_BASE_THREADS_H_
#define WIDETABLE_COMMON_BASE_THREADS_H_

#include <atomic>
#include <cstddef>
#include <thread>

namespace widetable::internal {

inline constexpr size_t kCacheLineBytes = 64;

// Data that every read would write to is kept in this many copies, each on its own cache line.
inline constexpr size_t kThreadShards = 16;

// The copy that the calling thread uses.
inline size_t ThreadShard() {
  static std::atomic<size_t> threads = 0;
  thread_local size_t number = 0;
  if (number == 0) [[unlikely]]
    number = threads.fetch_add(1, std::memory_order_relaxed) + 1;
  return number % kThreadShards;
}

// One turn of a loop that waits for another processor.
inline void Relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

// Waits a moment for another thread, and gives up the processor if that thread seems to need it.
class Backoff {
 public:
  void Wait() {
    if (++rounds_ > kSpins) return std::this_thread::yield();
    Relax();
  }

 private:
  static constexpr int kSpins = 64;
  int rounds_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_THREADS_H_
