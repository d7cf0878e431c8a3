#include "storage/sstable/file_store.h"

#include <algorithm>
#include <bit>
#include <typeinfo>
#include <utility>
#include <vector>

#include "common/model/large_value.h"

namespace widetable::internal {
namespace {

// The item size for which the cache's hash table is sized. It is less than a block, so that few
// items share a slot. The table has at most two slots for each kUsualCharge bytes of capacity.
constexpr size_t kUsualCharge = 1024;
constexpr size_t kCacheBytesPerTableByte = kUsualCharge / (2 * sizeof(void*));

}  // namespace

FileStore::FileStore(Directory directory, DatabaseId database, FileShape shape, size_t cache_bytes,
                     const std::shared_ptr<HugePageSupply>& pages)
    : directory_(std::move(directory)),
      database_(database),
      shape_(shape),
      cache_(cache_bytes - cache_bytes / kCacheBytesPerTableByte, kUsualCharge),
      descriptors_(directory_.file_system) {
  for (Heap& heap : heaps_) heap.memory = HugePageHeap::Make(cache_bytes, pages);
}

size_t FileStore::read_ahead_bytes() const {
  return std::clamp<size_t>(cache_.capacity() / 64, 512 << 10, 4 << 20);
}

HugePageHeap* FileStore::HeapFor(CachedKind kind) {
  for (const CachedKind other : {CachedKind::kIndex, CachedKind::kBlock, CachedKind::kLargeValue}) {
    if (other != kind) EmptyIfIdle(other);
  }
  return heaps_[Number(kind)].memory.get();
}

// When one kind of item displaces the other from the cache, it leaves holes all over the other's
// heap, and hardly any page of that becomes free. Each heap could so reach the whole capacity.
// Evicting all of the shrinking kind frees its pages. Its hot items soon come back, packed tightly.
void FileStore::EmptyIfIdle(CachedKind kind) {
  Heap& heap = heaps_[Number(kind)];
  if (heap.memory == nullptr) return;
  const size_t idle = heap.memory->idle_bytes();
  const size_t pinned = heap.pinned_idle_bytes.load(std::memory_order_relaxed);
  if (idle < pinned) heap.pinned_idle_bytes.store(idle, std::memory_order_relaxed);
  const size_t allowed = pinned + kHugePageBytes + cache_.capacity() / 16;
  if (idle <= allowed || cache_.usage() + idle <= cache_.limit() + allowed) return;
  heap.pinned_idle_bytes = idle;
  cache_.EraseIf([kind](Cache::Key /*key*/, const Cache::Item& item, CachePriority priority) {
    if (priority == CachePriority::kIndex) return kind == CachedKind::kIndex;
    return kind ==
           (typeid(item) == typeid(LargeValue) ? CachedKind::kLargeValue : CachedKind::kBlock);
  });
  heap.pinned_idle_bytes = heap.memory->idle_bytes();
}

void FileStore::SetCacheLoan(size_t bytes) {
  size_t held = cache_.usage();
  for (const Heap& heap : heaps_) held += heap.memory != nullptr ? heap.memory->idle_bytes() : 0;
  const size_t limit = cache_.capacity() + bytes;
  if (limit < cache_.limit() && held > limit && heaps_.front().memory != nullptr)
    EmptyPages(held - limit);
  cache_.SetLoan(bytes);
}

// Ordinary eviction would leave holes in every huge page, and free none. This evicts the rows of
// whole pages, which it picks by a hash of their address. Meanwhile nothing may move into them.
void FileStore::EmptyPages(size_t bytes) {
  const size_t usage = cache_.usage();
  const size_t evictable = std::max(usage - std::min(usage, cache_.reserved()), bytes);
  const auto width = static_cast<uint32_t>(
      UINT32_MAX * (static_cast<double>(bytes) / static_cast<double>(evictable)));
  const uint32_t first = std::exchange(next_page_emptied_, next_page_emptied_ + width);
  cache_.set_paused(true);
  cache_.EraseIf([&](Cache::Key /*key*/, const Cache::Item& item, CachePriority priority) {
    constexpr uint32_t kGoldenRatio = 0x9e3779b9;  // It spreads adjacent pages evenly.
    const auto page = static_cast<uint32_t>(std::bit_cast<uintptr_t>(&item) / kHugePageBytes);
    return priority == CachePriority::kRows && page * kGoldenRatio - first <= width;
  });
  cache_.set_paused(false);
}

void FileStore::AddFile(FileId id, uint64_t size) {
  const MutexLock lock(mutex_);
  live_files_.insert(id);
  live_bytes_ += size;
}

void FileStore::RemoveFile(FileId id, uint64_t size, size_t cached_bytes) {
  descriptors_.Close(id);
  const MutexLock lock(mutex_);
  live_files_.erase(live_files_.find(id));
  live_bytes_ -= size;
  removed_cached_bytes_ += cached_bytes;
}

void FileStore::EvictRemovedFiles() {
  if (removed_cached_bytes_.load() <= cache_.capacity() / 32) return;
  removed_cached_bytes_ = 0;
  MutexLock lock(mutex_);
  const std::vector<FileId> live(live_files_.begin(), live_files_.end());
  lock.Unlock();
  cache_.EraseIf([&](Cache::Key key, const Cache::Item& /*item*/, CachePriority /*priority*/) {
    return !std::ranges::binary_search(live, key.file);
  });
}

void FileStore::Clear() {
  descriptors_.Clear();
  cache_.Clear();
}

}  // namespace widetable::internal
