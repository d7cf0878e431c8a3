#ifndef WIDETABLE_STORAGE_SSTABLE_DATA_FILE_H_
#define WIDETABLE_STORAGE_SSTABLE_DATA_FILE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/cache.h"
#include "common/base/hash.h"
#include "common/base/status.h"
#include "storage/file/file_reaper.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/file_store.h"

namespace widetable::internal {

// An immutable file of frames on the disk. It holds one sorted file, or several small ones. It can
// outlive them, for as long as newer sorted files refer to its large values. Making one reads
// nothing. Thread-safe.
class DataFile {
 public:
  // What the manifest knows of it, which is enough to recognize it.
  struct Seal {
    uint64_t size = 0;
    uint64_t fingerprint = 0;
  };

  // `claim` may be null.
  DataFile(std::shared_ptr<FileStore> store, FileId id, Seal seal, FileClaim claim);
  DataFile(const DataFile&) = delete;
  DataFile& operator=(const DataFile&) = delete;
  ~DataFile();

  // For the writer of a file that was made with an empty seal, before anyone else can see it.
  void SetSeal(Seal seal);

  FileId id() const { return id_; }
  const Seal& seal() const { return seal_; }
  uint64_t size() const { return seal_.size; }
  const std::string& path() const { return path_; }
  FileIdentity identity() const { return {store_->database(), id_}; }
  FileStore& store() const { return *store_; }

  // Fills `buffer` from the file.
  absl::Status Read(uint64_t offset, std::span<char> buffer) const;
  void WillRead(Extent extent) const;
  // DataLoss unless it is the file that the seal describes.
  absl::StatusOr<Footer> ReadFooter() const;
  // The same check, which reads only until it has passed. The checksums of frames do not tell a
  // file from its namesake in a copy of the database.
  absl::Status Recognize() const {
    return recognized_.load(std::memory_order_relaxed) ? absl::OkStatus() : ReadFooter().status();
  }
  absl::Status Damage(std::string_view fault) const { return Damaged(path_, fault); }

  template <class T>
  void Keep(uint64_t offset, const Cached<T>& item, CachePriority priority) const {
    store_->cache().Insert({id_, offset}, item, item->charge(), priority);
    cached_bytes_.fetch_add(item->charge(), std::memory_order_relaxed);
  }

 private:
  absl::StatusOr<Cached<Descriptor>> Open() const;

  const std::shared_ptr<FileStore> store_;
  const FileId id_;
  Seal seal_;
  const FileClaim claim_;
  const std::string path_;
  mutable std::atomic<bool> recognized_ = false;
  // It is never reduced, so it is an upper bound.
  alignas(kCacheLineBytes) mutable std::atomic<size_t> cached_bytes_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_DATA_FILE_H_
