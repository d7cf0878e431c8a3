#ifndef WIDETABLE_STORAGE_SSTABLE_FRAME_WRITER_H_
#define WIDETABLE_STORAGE_SSTABLE_FRAME_WRITER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "common/base/hash.h"
#include "storage/file/file_system.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_format.h"

namespace widetable::internal {

// Appends frames to a new sorted file. After an error, further frames add to size() but are not
// written; see status().
class FrameWriter {
 public:
  FrameWriter(std::unique_ptr<WritableFile> file, FileIdentity identity);

  // `count` is a page's number of records, and 0 for other bytes. `compressor` may be null.
  Extent Write(std::string_view bytes, size_t count, Compressor* compressor);

  // Ends the file and syncs it.
  absl::Status Finish(const FileMetadata& metadata);

  const absl::Status& status() const { return status_; }
  uint64_t size() const { return written_ + buffer_.size(); }
  uint64_t fingerprint() const { return fingerprint_; }

 private:
  void Drain();

  std::unique_ptr<WritableFile> file_;
  const FileIdentity identity_;
  absl::Status status_;
  std::string buffer_;
  uint64_t written_ = 0;
  uint64_t fingerprint_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FRAME_WRITER_H_
