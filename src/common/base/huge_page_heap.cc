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

constexpr uint32_t kUnitsInPage = kHugePageBytes / kCacheLineBytes - 1;

}  // namespace

HugePageHeap::~HugePageHeap() {
  for (FreeBlock* page = lists_.back(); page != nullptr;) {
    FreeHugePage(std::exchange(page, page->next));
  }
}

void* HugePageHeap::Allocate(HugePageHeap* heap, size_t size) {
  const size_t units = (sizeof(Block) + size + kUnitBytes - 1) / kUnitBytes;
  if (heap == nullptr || !heap->enabled_ || units >= kLists) {
    auto* block = new (::operator new(sizeof(Block) + size)) Block;
    return block + 1;
  }
  return heap->Take(static_cast<uint32_t>(units)) + 1;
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
    const MutexUnlock unlock(lock_);
    block = new (AllocateHugePage()) Block{.heap = this, .units = kUnitsInPage};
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
  // Keep a wholly free huge page only if there is no other large free block for the next
  // allocation.
  if (units < kUnitsInPage || lists_.back() == nullptr) return List(block, units);
  lock.Unlock();
  FreeHugePage(block);
}

HugePageHeap::FreeBlock* HugePageHeap::FindFit(uint32_t units) const {
  uint64_t wanted = ~uint64_t{0} << units % 64;
  for (size_t word = units / 64; word < listed_.size(); ++word, wanted = ~uint64_t{0}) {
    if (const uint64_t lists = listed_[word] & wanted; lists != 0) {
      return lists_[word * 64 + std::countr_zero(lists)];
    }
  }
  return nullptr;
}

void HugePageHeap::List(Block* block, uint32_t units) {
  const size_t list = std::min<size_t>(units, kLists - 1);
  const Block header{this, static_cast<uint16_t>(units), block->units_before, /*free=*/true};
  auto* listed = new (block) FreeBlock{header, nullptr, lists_[list]};
  listed->Offset(units)->units_before = header.units;
  if (listed->next != nullptr) listed->next->previous = listed;
  lists_[list] = listed;
  listed_[list / 64] |= uint64_t{1} << list % 64;
}

void HugePageHeap::Unlist(FreeBlock* block) {
  const size_t list = std::min<size_t>(block->units, kLists - 1);
  (block->previous != nullptr ? block->previous->next : lists_[list]) = block->next;
  if (block->next != nullptr) block->next->previous = block->previous;
  if (lists_[list] == nullptr) listed_[list / 64] &= ~(uint64_t{1} << list % 64);
}

}  // namespace widetable::internal
