#ifndef WIDETABLE_STORAGE_SSTABLE_FRAME_READER_H_
#define WIDETABLE_STORAGE_SSTABLE_FRAME_READER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/cache.h"
#include "common/model/entry.h"
#include "common/model/large_value.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/data_file.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/page.h"

namespace widetable::internal {

// Reads, checks and decompresses the frames of one data file, for one thread. It bypasses the
// cache. When it is asked for frames that lie close together, it reads ahead, in either direction.
class FrameReader {
 public:
  // The readers of one `context` share a fixed amount of memory for reading ahead. It may be null.
  explicit FrameReader(const DataFile& file, ReadContext* context = nullptr)
      : file_(&file), context_(context) {}

  // `dictionary` is that of the block's section. Set `lasting` if the result will be cached, to
  // allocate it from the cache's heap.
  absl::StatusOr<Cached<Page>> ReadBlock(Extent extent, Extent dictionary, bool lasting = false);
  absl::StatusOr<Cached<LargeValue>> ReadLargeValue(Extent extent, bool lasting = false);
  // The same for what is never compressed: a root or a partition, a dictionary, and metadata.
  absl::StatusOr<Cached<Page>> ReadIndex(Extent extent, bool lasting = false);
  absl::Status ReadBytes(Extent extent, std::string& bytes);
  absl::StatusOr<FileMetadata> ReadMetadata(Extent extent);

  // Returns a frame as it is stored. Its payload lasts until the next call.
  absl::StatusOr<Frame> ReadFrame(Extent extent);
  // Reads several frames in one piece, for the calls that follow.
  absl::Status Buffer(Extent extent);
  bool HasBuffered(Extent extent) const {
    return extent.offset >= buffered_.offset &&
           extent.offset + extent.size <= buffered_.offset + buffered_.size;
  }
  // Frees the buffer, if one large frame has made it large.
  void ShrinkBuffer();

 private:
  // Counts the buffer among those of a context while it exists.
  struct BufferDeleter {
    ReadContext* context;
    void operator()(const char* buffer) const {
      if (context != nullptr) --context->read_buffers;
      delete[] buffer;
    }
  };

  absl::Status CheckInFile(Extent extent) const;
  Extent PlanRead(Extent extent) const;
  absl::StatusOr<Frame> Parse(std::string_view bytes, Extent extent) const;
  absl::StatusOr<Frame> ReadUncompressedFrame(Extent extent);
  absl::StatusOr<Cached<Page>> UnpackPage(const Frame& frame, Extent extent,
                                          HugePageHeap* heap) const;
  absl::StatusOr<Cached<LargeValue>> UnpackValue(const Frame& frame, Extent extent,
                                                 HugePageHeap* heap) const;
  absl::Status Unpack(const Frame& frame, Extent extent, std::span<char> output) const;
  absl::Status FetchDictionary(Extent extent);

  const DataFile* file_;
  ReadContext* context_;
  Cached<Dictionary> dictionary_;
  std::unique_ptr<char[], BufferDeleter> buffer_{nullptr, BufferDeleter{nullptr}};
  size_t capacity_ = 0;
  Extent buffered_;
  Extent last_read_;  // From the file, into the buffer or elsewhere.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FRAME_READER_H_
