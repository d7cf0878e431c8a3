#ifndef WIDETABLE_STORAGE_VERSION_FILE_ALLOCATOR_H_
#define WIDETABLE_STORAGE_VERSION_FILE_ALLOCATOR_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "common/base/ids.h"
#include "storage/file/directory.h"
#include "storage/file/file_reaper.h"
#include "storage/sstable/file_store.h"

namespace widetable::internal {

// Names the new logs and sorted files of one directory. Thread-safe.
class FileAllocator {
 public:
  FileAllocator(std::shared_ptr<FileStore> store, std::shared_ptr<FileReaper> reaper,
                FileId next_id)
      : store_(std::move(store)), reaper_(std::move(reaper)), next_id_(Number(next_id)) {}

  // The file is deleted once the claim and all its copies are gone.
  FileClaim NewFile(FileKind kind) { return reaper_->Claim({kind, FileId{next_id_++}}); }
  // For a sorted file that shares its data file with an earlier one.
  FileId NewId() { return FileId{next_id_++}; }
  FileId next_id() const { return FileId{next_id_.load()}; }

  const Directory& directory() const { return store_->directory(); }
  const std::shared_ptr<FileStore>& store() const { return store_; }
  FileReaper& reaper() const { return *reaper_; }

 private:
  const std::shared_ptr<FileStore> store_;
  const std::shared_ptr<FileReaper> reaper_;
  std::atomic<uint64_t> next_id_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_VERSION_FILE_ALLOCATOR_H_
