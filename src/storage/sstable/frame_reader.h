#ifndef WIDETABLE_STORAGE_SSTABLE_FRAME_READER_H_
#define WIDETABLE_STORAGE_SSTABLE_FRAME_READER_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/model/entry.h"
#include "storage/sstable/cache.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/page.h"
#include "storage/sstable/sorted_file.h"

namespace widetable::internal {

// Reads, checks and decompresses the frames of one file, for one thread. When it is asked for
// frames that follow each other, it reads ahead.
class FrameReader {
 public:
  explicit FrameReader(const SortedFile& file) : file_(&file) {}

  // From the cache, or else the file. These return nothing if they fail the context.
  Cached<Page> FetchPartition(const Section& section, size_t position, ReadContext& context);
  // The block at `position` of `partition`, which is at `root_position` of the section's root.
  Cached<Page> FetchBlock(const Section& section, size_t root_position, const Page& partition,
                          size_t position, ReadContext& context);

  // Reads from the file, bypassing the cache. `dictionary` is that of the block's section. Set
  // `lasting` if the page will be kept, to allocate it from the cache's heap.
  absl::StatusOr<Cached<Page>> ReadBlock(Extent extent, Extent dictionary, bool lasting = false);
  absl::Status ReadLargeValue(Extent extent, std::string& bytes, ReadContext* context = nullptr);
  // The same for what is never compressed: a root or a partition, and metadata or a dictionary.
  absl::StatusOr<Cached<Page>> ReadIndex(Extent extent, bool lasting = false);
  absl::Status ReadBytes(Extent extent, std::string& bytes);

 private:
  // The payload lasts until the next call.
  absl::StatusOr<Frame> ReadFrame(Extent extent);
  absl::StatusOr<Frame> ReadUncompressedFrame(Extent extent);
  absl::StatusOr<Cached<Page>> UnpackPage(const Frame& frame, Extent extent, bool lasting) const;
  absl::Status Unpack(const Frame& frame, Extent extent, std::span<char> output) const;
  absl::Status FetchDictionary(Extent extent);

  const SortedFile* file_;
  Cached<Dictionary> dictionary_;
  std::unique_ptr<char[]> buffer_;
  size_t capacity_ = 0;
  Extent buffered_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_FRAME_READER_H_
