#ifndef WIDETABLE_COMMON_BASE_HUGE_PAGE_HEAP_H_
#define WIDETABLE_COMMON_BASE_HUGE_PAGE_HEAP_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "common/base/huge_page.h"
#include "common/base/mutex.h"
#include "common/base/threads.h"

namespace widetable::internal {

// Memory for the many small objects of a large cache, in huge pages. A read of scattered ordinary
// pages spends much of its time translating addresses, and the first touch of each is a fault.
//
// It gives the best fit from lists of free blocks by size, and joins free neighbours. It must
// outlive what it has allocated. Thread-safe.
class HugePageHeap {
 public:
  // A heap that will stay small leaves everything to operator new.
  explicit HugePageHeap(size_t expected_bytes) : enabled_(expected_bytes >= 8 * kHugePageBytes) {}
  HugePageHeap(const HugePageHeap&) = delete;
  HugePageHeap& operator=(const HugePageHeap&) = delete;
  ~HugePageHeap();

  // `heap` may be null, for operator new.
  static void* Allocate(HugePageHeap* heap, size_t size);
  static void Free(void* memory);

  // About what an allocation takes beyond its size.
  static constexpr size_t kOverhead = 48;
  // Anything up to this size is sure to lie in the heap.
  static constexpr size_t kMaxBytes = 16'000;

 private:
  struct Block;
  struct FreeBlock;

  static constexpr size_t kUnitBytes = kCacheLineBytes;
  // Free blocks of each smaller number of units have a list, and all larger ones share the last.
  static constexpr size_t kLists = 256;
  static_assert(kMaxBytes + 2 * kUnitBytes < kLists * kUnitBytes);

  Block* Take(uint32_t units);
  void Return(Block* block);

  FreeBlock* FindFit(uint32_t units) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  void List(Block* block, uint32_t units) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  void Unlist(FreeBlock* block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);

  const bool enabled_;
  SpinLock lock_;
  std::array<FreeBlock*, kLists> lists_ ABSL_GUARDED_BY(lock_) = {};
  // A bit for each list that is not empty.
  std::array<uint64_t, kLists / 64> listed_ ABSL_GUARDED_BY(lock_) = {};
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_HUGE_PAGE_HEAP_H_
