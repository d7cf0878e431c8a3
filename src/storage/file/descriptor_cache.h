#ifndef WIDETABLE_STORAGE_FILE_DESCRIPTOR_CACHE_H_
#define WIDETABLE_STORAGE_FILE_DESCRIPTOR_CACHE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/base/cache.h"
#include "common/base/ids.h"
#include "storage/file/file_system.h"

namespace widetable::internal {

struct Descriptor final : Cache::Item {
  explicit Descriptor(std::unique_ptr<ReadableFile> opened) : file(std::move(opened)) {}

  const std::unique_ptr<ReadableFile> file;
};

// Keeps one database's files open after use. All databases on a file system together keep at most a
// quarter of the descriptors that the process may have. Thread-safe.
class DescriptorCache {
 public:
  explicit DescriptorCache(std::shared_ptr<FileSystem> file_system);
  DescriptorCache(const DescriptorCache&) = delete;
  DescriptorCache& operator=(const DescriptorCache&) = delete;
  ~DescriptorCache() { Clear(); }

  absl::StatusOr<Cached<Descriptor>> Open(FileId id, const std::string& path);
  void Close(FileId id) { shared_->Erase({id, owner_}); }
  void Clear();

 private:
  const std::shared_ptr<FileSystem> file_system_;
  const std::shared_ptr<Cache> shared_;
  const uint64_t owner_;  // Tells this object's files from those of others.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_FILE_DESCRIPTOR_CACHE_H_
