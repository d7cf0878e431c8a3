#ifndef WIDETABLE_STORAGE_SSTABLE_FRAME_WRITER_H_
#define WIDETABLE_STORAGE_SSTABLE_FRAME_WRITER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "storage/file/file_system.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/data_file.h"
#include "storage/sstable/file_format.h"

namespace widetable::internal {

// Appends frames to a new data file. After an error, further frames add to size() but are not
// written; see status().
class FrameWriter {
 public:
  // `data` has an empty seal. If `will_sync` is set, the disk starts on the bytes as they come.
  // `compressor` must outlast the call of Finish.
  FrameWriter(std::unique_ptr<WritableFile> file, std::shared_ptr<DataFile> data,
              Compressor& compressor, bool will_sync);

  // `count` is a page's number of records, and 0 for other bytes. `stream` may be null.
  Extent Write(std::string_view bytes, size_t count, CompressionStream* stream);
  Extent Write(const Frame& frame);
  // Ends a sorted file.
  Extent WriteMetadata(FileMetadata metadata);
  bool has_sorted_file() const { return last_metadata_.has_value(); }

  // Writes the footer, and seals the data file. It needs a sorted file.
  absl::Status Finish();
  // After Finish: makes the file's contents durable, but not its directory entry.
  absl::Status Sync() { return file_->Sync(); }

  std::shared_ptr<const DataFile> data() const { return data_; }
  const absl::Status& status() const { return status_; }
  uint64_t size() const { return written_ + buffer_.size(); }

 private:
  void Drain();
  void Append(std::string_view bytes);

  const std::unique_ptr<WritableFile> file_;
  const std::shared_ptr<DataFile> data_;
  Compressor& compressor_;
  const bool will_sync_;
  absl::Status status_;
  std::string buffer_;
  uint64_t written_ = 0;
  uint64_t fingerprint_ = 0;
  std::optional<Extent> last_metadata_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FRAME_WRITER_H_
