#ifndef WIDETABLE_COMMON_BASE_HUGE_PAGE_HEAP_H_
#define WIDETABLE_COMMON_BASE_HUGE_PAGE_HEAP_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "common/base/huge_page.h"
#include "common/base/huge_page_supply.h"
#include "common/base/mutex.h"
#include "common/base/threads.h"

namespace widetable::internal {

// Memory for the many objects of a large cache, in huge pages. A read of scattered ordinary pages
// spends much of its time translating addresses, and the first touch of each is a fault.
//
// It gives the best fit from lists of free blocks by size, and joins free neighbours. A huge page
// goes back to the system once all of it is free. Thread-safe.
class HugePageHeap {
 public:
  // What was allocated from a heap may outlive its owner. The heap then goes with the last of that.
  struct Abandon {
    void operator()(HugePageHeap* heap) const;
  };
  using Owner = std::unique_ptr<HugePageHeap, Abandon>;

  // Returns null for a heap that would stay small, which leaves everything to operator new.
  static Owner Make(size_t expected_bytes, std::shared_ptr<HugePageSupply> pages);
  HugePageHeap(const HugePageHeap&) = delete;
  HugePageHeap& operator=(const HugePageHeap&) = delete;

  // Uses operator new if `heap` is null, or if `size` is above kMaxBytes.
  static void* Allocate(HugePageHeap* heap, size_t size);
  static void Free(void* memory);
  static constexpr size_t kMaxBytes = size_t{256} << 10;

  // The memory that an allocation of this size takes.
  static size_t Footprint(size_t size);
  // The free bytes in its huge pages.
  size_t idle_bytes() const { return idle_units_.load(std::memory_order_relaxed) * kUnitBytes; }

 private:
  struct Block;
  struct FreeBlock;

  static constexpr size_t kUnitBytes = kCacheLineBytes;
  static constexpr uint32_t kUnitsInPage = kHugePageBytes / kUnitBytes - 1;
  static constexpr size_t kLists = 512;

  explicit HugePageHeap(std::shared_ptr<HugePageSupply> pages) : pages_(std::move(pages)) {}
  ~HugePageHeap() = default;

  Block* Take(uint32_t units);
  void Return(Block* block);
  FreeBlock* FindFit(uint32_t units) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  void List(Block* block, uint32_t units) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  void Unlist(FreeBlock* block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);

  const std::shared_ptr<HugePageSupply> pages_;
  SpinLock lock_;
  std::array<FreeBlock*, kLists> lists_ ABSL_GUARDED_BY(lock_) = {};
  // A bit for each list that is not empty.
  std::array<uint64_t, kLists / 64> listed_ ABSL_GUARDED_BY(lock_) = {};
  // One wholly free page is kept for the next allocation. It is in no list.
  Block* spare_ ABSL_GUARDED_BY(lock_) = nullptr;
  size_t pages_in_use_ ABSL_GUARDED_BY(lock_) = 0;
  bool abandoned_ ABSL_GUARDED_BY(lock_) = false;
  std::atomic<size_t> idle_units_ = 0;  // In the lists. It changes under the lock.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_HUGE_PAGE_HEAP_H_
