#ifndef WIDETABLE_STORAGE_SSTABLE_FILE_STORE_H_
#define WIDETABLE_STORAGE_SSTABLE_FILE_STORE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/base/huge_page_heap.h"
#include "common/base/ids.h"
#include "storage/file/directory.h"
#include "storage/file/file_system.h"
#include "storage/sstable/cache.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_shape.h"

namespace widetable::internal {

// An open file, as the cache of descriptors holds it.
struct Descriptor final : Cache::Item {
  explicit Descriptor(std::unique_ptr<ReadableFile> opened) : file(std::move(opened)) {}

  const std::unique_ptr<ReadableFile> file;
};

// What the sorted files of one open database share. Thread-safe.
class FileStore {
 public:
  FileStore(Directory directory, DatabaseId database, FileShape shape, size_t cache_bytes);

  const Directory& directory() const { return directory_; }
  DatabaseId database() const { return database_; }
  const FileShape& shape() const { return shape_; }
  HugePageHeap& heap() { return heap_; }  // For pages.
  Cache& cache() { return cache_; }
  Decompressor& decompressor() { return decompressor_; }

  // Files stay open after use, up to a quarter of the descriptors that the process may have.
  absl::StatusOr<Cached<Descriptor>> Open(FileId id, const std::string& path);
  void Close(FileId id) { descriptors_.Erase({id}); }

  // Gives back the descriptors and the cache's memory.
  void Clear();

  // The total file size of all live SortedFile objects. Their constructor and destructor update it.
  std::atomic<uint64_t>& live_bytes() { return live_bytes_; }

 private:
  const Directory directory_;
  const DatabaseId database_;
  const FileShape shape_;
  HugePageHeap heap_;
  Cache cache_;
  Cache descriptors_;
  Decompressor decompressor_;
  std::atomic<uint64_t> live_bytes_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FILE_STORE_H_
