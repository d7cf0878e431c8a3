#include "storage/sstable/file_store.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "storage/file/directory.h"
#include "storage/file/file_system.h"
#include "storage/sstable/cache.h"
#include "storage/sstable/file_shape.h"

namespace widetable::internal {
namespace {

constexpr size_t kMaxOpenFiles = 4096;

// The item size for which the cache's hash table is sized. It is less than a block, so that few
// items share a slot. The table has at most two slots for each kUsualCharge bytes of capacity.
constexpr size_t kUsualCharge = 1024;
constexpr size_t kCacheBytesPerTableByte = kUsualCharge / (2 * sizeof(void*));

}  // namespace

FileStore::FileStore(Directory directory, DatabaseId database, FileShape shape, size_t cache_bytes)
    : directory_(std::move(directory)),
      database_(database),
      shape_(shape),
      heap_(cache_bytes),
      cache_(cache_bytes - cache_bytes / kCacheBytesPerTableByte, kUsualCharge),
      descriptors_(std::min(directory_.file_system->DescriptorLimit() / 4, kMaxOpenFiles), 1) {}

absl::StatusOr<Cached<Descriptor>> FileStore::Open(FileId id, const std::string& path) {
  if (Cached<Descriptor> found = descriptors_.Find<Descriptor>({id})) return found;
  absl::StatusOr<std::unique_ptr<ReadableFile>> file = directory_.file_system->Open(path);
  if (absl::IsResourceExhausted(file.status())) {
    descriptors_.Clear();
    file = directory_.file_system->Open(path);
  }
  if (absl::IsNotFound(file.status())) return Damaged(path, "it is missing");
  WT_RETURN_IF_ERROR(file.status());
  Cached<Descriptor> opened(std::make_unique<Descriptor>(*std::move(file)));
  descriptors_.Insert({id}, opened, 1, CachePriority::kIndex);
  return opened;
}

void FileStore::Clear() {
  descriptors_.Clear();
  cache_.Clear();
}

}  // namespace widetable::internal
