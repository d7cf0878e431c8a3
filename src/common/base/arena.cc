#include "common/base/arena.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <utility>

#include "common/base/huge_page.h"
#include "common/base/mutex.h"

namespace widetable::internal {

ChunkPool::ChunkPool(size_t arena_bytes, size_t arenas, std::shared_ptr<HugePageSupply> pages)
    : chunk_bytes_(std::clamp<size_t>(std::bit_floor(arena_bytes / 12), 4096, kHugePageBytes)),
      kept_bytes_(arena_bytes * arenas),
      pages_(std::move(pages)) {
  idle_.reserve(kept_bytes_ / chunk_bytes_);  // So that Return never allocates.
}

void ChunkPool::FreeIdle() {
  const MutexLock lock(mutex_);
  for (char* chunk : idle_) {
    DiscardPages(chunk, chunk_bytes_);
    Free(chunk, chunk_bytes_);
  }
  idle_.clear();
}

char* ChunkPool::Take(size_t size) {
  char* memory = nullptr;
  if (size == chunk_bytes_) {
    const MutexLock lock(mutex_);
    if (!idle_.empty()) {
      memory = idle_.back();
      idle_.pop_back();
    }
  }
  if (memory == nullptr) memory = Grow(size);
  bytes_lent_.fetch_add(size, std::memory_order_relaxed);
  return memory;
}

char* ChunkPool::Grow(size_t size) {
  if (on_growth_) on_growth_(bytes_held() + size);
  void* memory = size == kHugePageBytes ? pages_->Take() : ::operator new(size);
  bytes_held_.fetch_add(size, std::memory_order_relaxed);
  return static_cast<char*>(memory);
}

void ChunkPool::Free(char* memory, size_t size) {
  bytes_held_.fetch_sub(size, std::memory_order_relaxed);
  if (size == kHugePageBytes) return FreeHugePage(memory);
  ::operator delete(memory);
}

void ChunkPool::Return(char* memory, size_t size) {
  returns_.fetch_add(1, std::memory_order_relaxed);
  const size_t lent = bytes_lent_.fetch_sub(size, std::memory_order_relaxed);
  if (size == chunk_bytes_) {
    const MutexLock lock(mutex_);
    if (lent + idle_.size() * chunk_bytes_ <= kept_bytes_) return idle_.push_back(memory);
  }
  Free(memory, size);
}

Arena::~Arena() {
  for (const auto& [memory, size] : held_) pool_->Return(memory, size);
}

char* Arena::AllocateElsewhere(size_t size) {
  // A large allocation stands alone, so that little of a chunk is left unused.
  const bool alone = size > pool_->chunk_bytes() / 8;
  const size_t taken = alone ? size : pool_->chunk_bytes();
  // Room for the entry comes first, so that a failure cannot leak the memory.
  if (held_.size() == held_.capacity()) held_.reserve(2 * held_.size() + 4);
  char* memory = held_.emplace_back(pool_->Take(taken), taken).first;
  bytes_held_.store(bytes_held() + taken, std::memory_order_relaxed);
  if (!alone) {
    next_ = memory + size;
    room_ = taken - size;
  }
  return memory;
}

}  // namespace widetable::internal
