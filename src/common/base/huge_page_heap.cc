#include "common/base/huge_page_heap.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "common/base/huge_page.h"
#include "common/base/mutex.h"
#include "common/base/threads.h"

namespace widetable::internal {

// It precedes each allocation. A huge page is a row of blocks, and then one of size 0.
struct alignas(std::max_align_t) HugePageHeap::Block {
  HugePageHeap* heap = nullptr;  // Null if it came from operator new.
  uint16_t units = 0;
  uint16_t units_before = 0;  // Of the block before it, or 0.
  bool free = false;

  Block* Offset(ptrdiff_t count) {
    return reinterpret_cast<Block*>(reinterpret_cast<char*>(this) + count * ptrdiff_t{kUnitBytes});
  }
};

struct HugePageHeap::FreeBlock : Block {
  FreeBlock* previous = nullptr;
  FreeBlock* next = nullptr;
};

namespace {

// Blocks of fewer units than this have a list for each size. Above it, each doubling of the size is
// divided among 2^kStepBits lists, and a request is rounded up to the least size of one.
constexpr uint32_t kExactUnits = 256;
constexpr int kStepBits = 5;

int StepShift(uint32_t units) { return static_cast<int>(std::bit_width(units)) - 1 - kStepBits; }

size_t ListFor(uint32_t units) {
  if (units < kExactUnits) return units;
  const int shift = StepShift(units);
  return kExactUnits + ((shift - StepShift(kExactUnits) - 1) * (1 << kStepBits)) + (units >> shift);
}

}  // namespace

HugePageHeap::Owner HugePageHeap::Make(size_t expected_bytes,
                                       std::shared_ptr<HugePageSupply> pages) {
  return Owner(expected_bytes >= 8 * kHugePageBytes ? new HugePageHeap(std::move(pages)) : nullptr);
}

void HugePageHeap::Abandon::operator()(HugePageHeap* heap) const {
  MutexLock lock(heap->lock_);
  heap->abandoned_ = true;
  Block* const spare = std::exchange(heap->spare_, nullptr);
  const bool unused = heap->pages_in_use_ == 0;
  lock.Unlock();
  if (spare != nullptr) FreeHugePage(spare);
  if (unused) delete heap;
}

size_t HugePageHeap::Footprint(size_t size) {
  const size_t units = (sizeof(Block) + size + kUnitBytes - 1) / kUnitBytes;
  if (units < kExactUnits || size > kMaxBytes) return units * kUnitBytes;
  const size_t step = size_t{1} << StepShift(static_cast<uint32_t>(units));
  return (units + step - 1) / step * step * kUnitBytes;
}

void* HugePageHeap::Allocate(HugePageHeap* heap, size_t size) {
  if (heap == nullptr || size > kMaxBytes) {
    auto* block = new (::operator new(sizeof(Block) + size)) Block;
    return block + 1;
  }
  return heap->Take(static_cast<uint32_t>(Footprint(size) / kUnitBytes)) + 1;
}

void HugePageHeap::Free(void* memory) {
  Block* block = static_cast<Block*>(memory) - 1;
  if (block->heap == nullptr) return ::operator delete(block);
  block->heap->Return(block);
}

HugePageHeap::Block* HugePageHeap::Take(uint32_t units) {
  const MutexLock lock(lock_);
  Block* block = FindFit(units);
  if (block != nullptr) {
    Unlist(static_cast<FreeBlock*>(block));
  } else {
    void* page = std::exchange(spare_, nullptr);
    if (page == nullptr) {
      const MutexUnlock unlock(lock_);
      page = pages_->Take();
    }
    ++pages_in_use_;
    block = new (page) Block{.heap = this, .units = kUnitsInPage};
    new (block->Offset(kUnitsInPage)) Block{.units_before = kUnitsInPage};
  }
  if (const uint32_t rest = block->units - units; rest > 0) {
    block->units = static_cast<uint16_t>(units);
    List(new (block->Offset(units)) Block{.units_before = block->units}, rest);
  }
  block->free = false;
  return block;
}

void HugePageHeap::Return(Block* block) {
  MutexLock lock(lock_);
  uint32_t units = block->units;
  if (Block* after = block->Offset(units); after->free) {
    Unlist(static_cast<FreeBlock*>(after));
    units += after->units;
  }
  if (Block* before = block->Offset(-block->units_before); before->free) {
    Unlist(static_cast<FreeBlock*>(before));
    units += before->units;
    block = before;
  }
  if (units < kUnitsInPage) return List(block, units);
  const bool last = --pages_in_use_ == 0 && abandoned_;
  if (!abandoned_) std::swap(block, spare_);
  lock.Unlock();
  if (block != nullptr) FreeHugePage(block);
  if (last) delete this;
}

HugePageHeap::FreeBlock* HugePageHeap::FindFit(uint32_t units) const {
  const size_t first = ListFor(units);
  uint64_t wanted = ~uint64_t{0} << first % 64;
  for (size_t word = first / 64; word < listed_.size(); ++word, wanted = ~uint64_t{0}) {
    if (const uint64_t lists = listed_[word] & wanted; lists != 0) {
      return lists_[word * 64 + std::countr_zero(lists)];
    }
  }
  return nullptr;
}

void HugePageHeap::List(Block* block, uint32_t units) {
  const size_t list = ListFor(units);
  idle_units_.store(idle_units_.load(std::memory_order_relaxed) + units, std::memory_order_relaxed);
  const Block header{this, static_cast<uint16_t>(units), block->units_before, /*free=*/true};
  auto* listed = new (block) FreeBlock{header, nullptr, lists_[list]};
  listed->Offset(units)->units_before = header.units;
  if (listed->next != nullptr) listed->next->previous = listed;
  lists_[list] = listed;
  listed_[list / 64] |= uint64_t{1} << list % 64;
}

void HugePageHeap::Unlist(FreeBlock* block) {
  const size_t list = ListFor(block->units);
  idle_units_.store(idle_units_.load(std::memory_order_relaxed) - block->units,
                    std::memory_order_relaxed);
  (block->previous != nullptr ? block->previous->next : lists_[list]) = block->next;
  if (block->next != nullptr) block->next->previous = block->previous;
  if (lists_[list] == nullptr) listed_[list / 64] &= ~(uint64_t{1} << list % 64);
}

}  // namespace widetable::internal
