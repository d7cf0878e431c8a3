#ifndef WIDETABLE_STORAGE_COMPACTION_OUTPUT_FILES_H_
#define WIDETABLE_STORAGE_COMPACTION_OUTPUT_FILES_H_

#include <cstdint>
#include <list>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/model/table_rules.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_writer.h"
#include "storage/sstable/frame_writer.h"
#include "storage/version/file_allocator.h"

namespace widetable::internal {

// The data files that one thread writes for a job. Each is synced a little later than it is
// finished, so that the disk works while the next is written.
class OutputFiles {
 public:
  enum class Mode : uint8_t {
    kSeparate,   // Each sorted file has a data file of its own.
    kPacked,     // Small sorted files share a data file, and so share its creation and its sync.
    kTemporary,  // As kSeparate, but nothing is synced.
  };
  // A flush or a compaction of less than this is small.
  static constexpr uint64_t kSmallBytes = 256 << 10;

  explicit OutputFiles(FileAllocator& files, Mode mode = Mode::kSeparate)
      : files_(files), mode_(mode) {}

  FileAllocator& allocator() const { return files_; }
  Mode mode() const { return mode_; }

  // Starts a sorted file. The one before must have been finished or destroyed.
  absl::StatusOr<std::unique_ptr<FileWriter>> Start(const TableRules& rules,
                                                    const FileOptions& options);
  // Only once this has succeeded may the sorted files be read, or listed in a manifest.
  absl::Status Finish();

  // For a helper, which should not wait for the disk: it calls this instead of Finish, and the
  // thread that it has helped passes the result to Adopt. At most one file is left unsynced.
  using Unsynced = std::list<std::unique_ptr<FrameWriter>>;
  absl::StatusOr<Unsynced> HandOver();
  void Adopt(Unsynced files) { unsynced_.splice(unsynced_.end(), files); }

 private:
  absl::Status EndDataFile();
  absl::Status SyncAllBut(size_t count);

  FileAllocator& files_;
  const Mode mode_;
  Compressor compressor_;
  std::unique_ptr<FrameWriter> open_;
  Unsynced unsynced_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMPACTION_OUTPUT_FILES_H_
