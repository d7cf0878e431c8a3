#include "storage/sstable/frame_reader.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/coding.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/model/entry.h"
#include "storage/sstable/cache.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_format.h"
#include "storage/sstable/page.h"
#include "storage/sstable/sorted_file.h"

namespace widetable::internal {
namespace {

constexpr uint64_t kMaxReadAhead = 32 << 10;

Extent ExtentAt(const Page& index, size_t position) {
  return IndexValue::Parse(index.at(position).value).extent;
}

Cached<Page> OrFail(absl::StatusOr<Cached<Page>> page, ReadContext& context) {
  if (page.ok()) return *std::move(page);
  context.Fail(page.status());
  return {};
}

}  // namespace

Cached<Page> FrameReader::FetchPartition(const Section& section, size_t position,
                                         ReadContext& context) {
  const Extent extent = ExtentAt(*section.root, position);
  const Cache::Key key{file_->id(), extent.offset};
  Cache& cache = file_->store().cache();
  if (Cached<Page> page = cache.Find<Page>(key)) return page;
  Cached<Page> page = OrFail(ReadIndex(extent, context.fill_cache), context);
  if (page && context.fill_cache &&
      (section.resident == nullptr || !section.resident->TryKeep(position, page))) {
    cache.Insert(key, page, page->charge(), CachePriority::kIndex);
  }
  return page;
}

// A block's cache key is its partition's offset plus one plus its position in the partition. That
// offset lies inside the partition's frame, so no other item uses it. The block's real offset would
// have to be loaded from the partition's record, which would add a CPU cache miss to every hit.
Cached<Page> FrameReader::FetchBlock(const Section& section, size_t root_position,
                                     const Page& partition, size_t position, ReadContext& context) {
  const Cache::Key key{file_->id(), ExtentAt(*section.root, root_position).offset + 1 + position};
  Cache& cache = file_->store().cache();
  ++context.stats.blocks_seen;
  if (Cached<Page> page = cache.Find<Page>(key)) return page;
  ++context.stats.blocks_read;
  const bool keep = context.fill_cache && cache.Admits();
  Cached<Page> page =
      OrFail(ReadBlock(ExtentAt(partition, position), section.info.dictionary, keep), context);
  if (page && keep) cache.Insert(key, page, page->charge(), CachePriority::kRows);
  return page;
}

absl::StatusOr<Cached<Page>> FrameReader::ReadBlock(Extent extent, Extent dictionary,
                                                    bool lasting) {
  WT_ASSIGN_OR_RETURN(const Frame frame, ReadFrame(extent));
  if (frame.codec == Codec::kZstdWithDictionary && !dictionary_) {
    WT_RETURN_IF_ERROR(FetchDictionary(dictionary));
  }
  return UnpackPage(frame, extent, lasting);
}

absl::Status FrameReader::ReadLargeValue(Extent extent, std::string& bytes, ReadContext* context) {
  if (context != nullptr && !context->ReserveValue(extent.size)) return context->status;
  WT_ASSIGN_OR_RETURN(const Frame frame, ReadFrame(extent));
  if (context != nullptr && !context->ReserveValue(frame.size)) return context->status;
  bytes.resize(frame.size);
  return Unpack(frame, extent, bytes);
}

absl::StatusOr<Cached<Page>> FrameReader::ReadIndex(Extent extent, bool lasting) {
  WT_ASSIGN_OR_RETURN(const Frame frame, ReadUncompressedFrame(extent));
  return UnpackPage(frame, extent, lasting);
}

absl::Status FrameReader::ReadBytes(Extent extent, std::string& bytes) {
  WT_ASSIGN_OR_RETURN(const Frame frame, ReadUncompressedFrame(extent));
  bytes = frame.payload;
  return absl::OkStatus();
}

absl::StatusOr<Frame> FrameReader::ReadFrame(Extent extent) {
  const uint64_t file_size = file_->summary().size;
  if (extent.size > std::min(file_size, Extent::kMaxBytes) ||
      extent.offset > file_size - extent.size) {
    return file_->Damage("it refers to bytes past its end");
  }
  const uint64_t buffered_end = buffered_.offset + buffered_.size;
  if (extent.offset < buffered_.offset || extent.offset + extent.size > buffered_end) {
    const bool sequential = extent.offset >= buffered_.offset && extent.offset <= buffered_end;
    const uint64_t ahead = sequential ? std::min(4 * buffered_.size, kMaxReadAhead) : 0;
    const uint64_t size = std::clamp(ahead, extent.size, file_size - extent.offset);
    if (size > capacity_) {
      buffer_ = std::make_unique_for_overwrite<char[]>(size);
      capacity_ = size;
    }
    buffered_ = {};
    WT_RETURN_IF_ERROR(file_->Read(extent.offset, {buffer_.get(), size}));
    buffered_ = {extent.offset, size};
  }
  const std::string_view bytes(buffer_.get() + (extent.offset - buffered_.offset), extent.size);
  if (const std::optional<Frame> frame = Frame::Parse(bytes, file_->identity(), extent.offset)) {
    return *frame;
  }
  return file_->Damage(Sprintf("the block at offset %d fails its checksum", extent.offset));
}

absl::StatusOr<Frame> FrameReader::ReadUncompressedFrame(Extent extent) {
  absl::StatusOr<Frame> frame = ReadFrame(extent);
  if (!frame.ok() || frame->codec == Codec::kNone) return frame;
  return file_->Damage(Sprintf("the frame at offset %d may not be compressed", extent.offset));
}

absl::StatusOr<Cached<Page>> FrameReader::UnpackPage(const Frame& frame, Extent extent,
                                                     bool lasting) const {
  if (frame.count == 0) return file_->Damage("a page is empty");
  std::unique_ptr<Page> page =
      Page::Allocate(frame.count, frame.size, lasting ? &file_->store().heap() : nullptr);
  WT_RETURN_IF_ERROR(Unpack(frame, extent, page->bytes()));
  if (!page->Index()) {
    return file_->Damage(Sprintf("the page at offset %d is malformed", extent.offset));
  }
  return Cached<Page>(std::move(page));
}

absl::Status FrameReader::Unpack(const Frame& frame, Extent extent, std::span<char> output) const {
  if (frame.codec == Codec::kNone) {
    StoreBytes(output.data(), frame.payload);
    return absl::OkStatus();
  }
  const bool shared = frame.codec == Codec::kZstdWithDictionary && dictionary_;
  if (file_->store().decompressor().Decompress(frame.payload, shared ? &*dictionary_ : nullptr,
                                               output)) {
    return absl::OkStatus();
  }
  return file_->Damage(Sprintf("the block at offset %d does not decompress", extent.offset));
}

absl::Status FrameReader::FetchDictionary(Extent extent) {
  Cache& cache = file_->store().cache();
  const Cache::Key key{file_->id(), extent.offset};
  dictionary_ = cache.Find<Dictionary>(key);
  if (dictionary_) return absl::OkStatus();
  std::string bytes;
  WT_RETURN_IF_ERROR(FrameReader(*file_).ReadBytes(extent, bytes));
  auto dictionary = std::make_unique<Dictionary>(bytes);
  if (dictionary->get() == nullptr) return file_->Damage("a dictionary is malformed");
  dictionary_ = Cached<Dictionary>(std::move(dictionary));
  cache.Insert(key, dictionary_, dictionary_->charge(), CachePriority::kIndex);
  return absl::OkStatus();
}

}  // namespace widetable::internal
