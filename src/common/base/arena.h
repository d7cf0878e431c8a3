#ifndef WIDETABLE_COMMON_BASE_ARENA_H_
#define WIDETABLE_COMMON_BASE_ARENA_H_

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/base/coding.h"
#include "common/base/huge_page_supply.h"
#include "common/base/mutex.h"

namespace widetable::internal {

// A pool of memory chunks for a database's arenas. Chunks are reused because the page fault on
// fresh memory costs more than the write itself. Thread-safe.
class ChunkPool {
 public:
  // For arenas of about `arena_bytes`, of which `arenas` are in use at a time.
  ChunkPool(size_t arena_bytes, size_t arenas,
            std::shared_ptr<HugePageSupply> pages = std::make_shared<HugePageSupply>());
  ChunkPool(const ChunkPool&) = delete;
  ChunkPool& operator=(const ChunkPool&) = delete;
  ~ChunkPool() { FreeIdle(); }

  size_t chunk_bytes() const { return chunk_bytes_; }
  // What all living arenas hold.
  size_t bytes_lent() const { return bytes_lent_.load(std::memory_order_relaxed); }
  // The same, with the idle chunks.
  size_t bytes_held() const { return bytes_held_.load(std::memory_order_relaxed); }
  // How often Return has been called.
  size_t returns() const { return returns_.load(std::memory_order_relaxed); }
  // Before the pool takes more memory, it calls `notify` with what it will then hold. No thread may
  // be in Take while this is set.
  void OnGrowth(std::function<void(size_t)> notify) { on_growth_ = std::move(notify); }

  char* Take(size_t size);
  void Return(char* memory, size_t size);
  void FreeIdle();

 private:
  char* Grow(size_t size);
  void Free(char* memory, size_t size);

  const size_t chunk_bytes_;
  const size_t kept_bytes_;
  const std::shared_ptr<HugePageSupply> pages_;
  std::function<void(size_t)> on_growth_;
  std::atomic<size_t> bytes_lent_ = 0;
  std::atomic<size_t> bytes_held_ = 0;
  std::atomic<size_t> returns_ = 0;
  Mutex mutex_;
  std::vector<char*> idle_ ABSL_GUARDED_BY(mutex_);
};

// Memory that is freed all at once. One thread allocates; any may ask for the sizes.
class Arena {
 public:
  explicit Arena(std::shared_ptr<ChunkPool> pool) : pool_(std::move(pool)) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Aligned for a pointer.
  char* Allocate(size_t size) {
    size = (size + alignof(void*) - 1) & ~(alignof(void*) - 1);
    bytes_used_.store(bytes_used() + size, std::memory_order_relaxed);
    if (size > room_) [[unlikely]]
      return AllocateElsewhere(size);
    room_ -= size;
    // The writer releases a lock next, and that waits until its stores have reached the cache.
    if (room_ > kPrefetchBytes) __builtin_prefetch(next_ + size + kPrefetchBytes, /*rw=*/1);
    return std::exchange(next_, next_ + size);
  }

  template <class T>
  T* New(T object) {
    static_assert(std::is_trivially_destructible_v<T>);
    return new (Allocate(sizeof(T))) T(object);
  }

  std::string_view Copy(std::string_view bytes) {
    char* copy = Allocate(bytes.size());
    StoreBytes(copy, bytes);
    return {copy, bytes.size()};
  }

  size_t bytes_used() const { return bytes_used_.load(std::memory_order_relaxed); }
  size_t bytes_held() const { return bytes_held_.load(std::memory_order_relaxed); }

 private:
  static constexpr size_t kPrefetchBytes = 256;

  char* AllocateElsewhere(size_t size);

  const std::shared_ptr<ChunkPool> pool_;
  std::vector<std::pair<char*, size_t>> held_;
  char* next_ = nullptr;
  size_t room_ = 0;
  std::atomic<size_t> bytes_used_ = 0;
  std::atomic<size_t> bytes_held_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_ARENA_H_
