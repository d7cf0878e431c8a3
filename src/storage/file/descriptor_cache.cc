#include "storage/file/descriptor_cache.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "common/base/mutex.h"
#include "common/base/status.h"

namespace widetable::internal {
namespace {

std::shared_ptr<Cache> CacheFor(FileSystem& file_system) {
  constexpr size_t kMaxOpenFiles = 4096;
  struct Registry {
    Mutex mutex;
    std::map<const FileSystem*, std::weak_ptr<Cache>> caches ABSL_GUARDED_BY(mutex);
  };
  static Registry& registry = *new Registry;
  const size_t capacity = std::min(file_system.DescriptorLimit() / 4, kMaxOpenFiles);
  const MutexLock lock(registry.mutex);
  std::erase_if(registry.caches, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Cache>& known = registry.caches[&file_system];
  std::shared_ptr<Cache> cache = known.lock();
  if (cache == nullptr || cache->capacity() != capacity)
    known = cache = std::make_shared<Cache>(capacity, 1);
  return cache;
}

uint64_t NewOwner() {
  static std::atomic<uint64_t> owners = 0;
  return ++owners;
}

}  // namespace

DescriptorCache::DescriptorCache(std::shared_ptr<FileSystem> file_system)
    : file_system_(std::move(file_system)), shared_(CacheFor(*file_system_)), owner_(NewOwner()) {}

absl::StatusOr<Cached<Descriptor>> DescriptorCache::Open(FileId id, const std::string& path) {
  if (Cached<Descriptor> found = shared_->Find<Descriptor>({id, owner_})) return found;
  absl::StatusOr<std::unique_ptr<ReadableFile>> file = file_system_->Open(path);
  if (absl::IsResourceExhausted(file.status())) {
    shared_->Clear();
    file = file_system_->Open(path);
  }
  WT_RETURN_IF_ERROR(file.status());
  Cached<Descriptor> opened(std::make_unique<Descriptor>(*std::move(file)));
  shared_->Insert({id, owner_}, opened, 1, CachePriority::kIndex);
  return opened;
}

void DescriptorCache::Clear() {
  shared_->EraseIf([this](Cache::Key key, const Cache::Item& /*item*/, CachePriority /*priority*/) {
    return key.offset == owner_;
  });
}

}  // namespace widetable::internal
