#ifndef WIDETABLE_STORAGE_SSTABLE_FILE_STORE_H_
#define WIDETABLE_STORAGE_SSTABLE_FILE_STORE_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>

#include "absl/base/thread_annotations.h"
#include "common/base/cache.h"
#include "common/base/huge_page_heap.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "storage/file/descriptor_cache.h"
#include "storage/file/directory.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_shape.h"

namespace widetable::internal {

// What the cache holds. Each kind has a heap of its own, since they differ in size and lifetime.
enum class CachedKind : uint8_t { kIndex, kBlock, kLargeValue };

// What the data files of one open database share. Thread-safe.
class FileStore {
 public:
  FileStore(Directory directory, DatabaseId database, FileShape shape, size_t cache_bytes,
            const std::shared_ptr<HugePageSupply>& pages = std::make_shared<HugePageSupply>());

  const Directory& directory() const { return directory_; }
  DatabaseId database() const { return database_; }
  const FileShape& shape() const { return shape_; }
  Cache& cache() { return cache_; }
  Decompressor& decompressor() { return decompressor_; }
  DescriptorCache& descriptors() { return descriptors_; }
  // What the buffers of one scan may take together.
  size_t read_ahead_bytes() const;

  // The heap for an item that is about to be cached. It may be null.
  HugePageHeap* HeapFor(CachedKind kind);

  // Lets the cache hold this much beyond its capacity. If it holds more, this gives the excess back
  // to the system. One thread at a time may call it.
  void SetCacheLoan(size_t bytes);

  // Each DataFile calls these when it is made and destroyed. `cached_bytes` is about how much of it
  // the cache holds.
  void AddFile(FileId id, uint64_t size);
  void RemoveFile(FileId id, uint64_t size, size_t cached_bytes);
  // The total size of all live DataFile objects.
  uint64_t live_bytes() const { return live_bytes_.load(std::memory_order_relaxed); }

  // Evicts what is left of files that are gone, if that is enough to be worth a pass over the
  // cache.
  void EvictRemovedFiles();
  // Gives back the descriptors and the cache's memory.
  void Clear();

 private:
  struct Heap {
    HugePageHeap::Owner memory;
    // The least that it has had idle since it was last emptied. Readers pin that much.
    std::atomic<size_t> pinned_idle_bytes = 0;
  };

  void EmptyIfIdle(CachedKind kind);
  void EmptyPages(size_t bytes);

  const Directory directory_;
  const DatabaseId database_;
  const FileShape shape_;
  std::array<Heap, 3> heaps_;
  Cache cache_;
  DescriptorCache descriptors_;
  Decompressor decompressor_;
  std::atomic<uint64_t> live_bytes_ = 0;
  std::atomic<size_t> removed_cached_bytes_ = 0;
  uint32_t next_page_emptied_ = 0;  // For EmptyPages.
  Mutex mutex_;
  std::multiset<FileId> live_files_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FILE_STORE_H_
