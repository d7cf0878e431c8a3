#include "storage/sstable/frame_reader.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "common/base/coding.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "storage/sstable/float_packing.h"

namespace widetable::internal {
namespace {

constexpr uint64_t kMaxReadAhead = 128 << 10;

}  // namespace

absl::StatusOr<Cached<Page>> FrameReader::ReadBlock(Extent extent, Extent dictionary,
                                                    bool lasting) {
  WT_ASSIGN_OR_RETURN(const Frame frame, ReadFrame(extent));
  if (frame.codec == Codec::kZstdWithDictionary && !dictionary_) {
    WT_RETURN_IF_ERROR(FetchDictionary(dictionary));
  }
  return UnpackPage(frame, extent, lasting ? file_->store().HeapFor(CachedKind::kBlock) : nullptr);
}

absl::StatusOr<Cached<LargeValue>> FrameReader::ReadLargeValue(Extent extent, bool lasting) {
  static_assert(LargeValue::kRoomAfter == Frame::kChecksumBytes);
  // Copying this much costs less than allocating twice for a frame that proves to be compressed.
  constexpr size_t kCheapToCopy = 16 << 10;
  constexpr size_t kRoom = LargeValue::kRoomBefore + LargeValue::kRoomAfter;
  WT_RETURN_IF_ERROR(CheckInFile(extent));
  if (context_ != nullptr && !context_->ReserveValue(extent.size)) return context_->status;
  HugePageHeap* heap = lasting ? file_->store().HeapFor(CachedKind::kLargeValue) : nullptr;
  if (extent.size <= kCheapToCopy || HasBuffered(extent) || PlanRead(extent).size > extent.size) {
    WT_ASSIGN_OR_RETURN(const Frame frame, ReadFrame(extent));
    return UnpackValue(frame, extent, heap);
  }
  // The frame is read to where its value belongs, in the hope that it is not compressed.
  std::unique_ptr<LargeValue> value = LargeValue::Allocate(extent.size - kRoom, heap);
  const std::span<char> bytes = value->buffer_with_room();
  WT_RETURN_IF_ERROR(file_->Read(extent.offset, bytes));
  last_read_ = extent;
  WT_ASSIGN_OR_RETURN(const Frame frame, Parse({bytes.data(), bytes.size()}, extent));
  if (frame.codec == Codec::kNone && frame.size == value->bytes().size())
    return Cached<LargeValue>(std::move(value));
  return UnpackValue(frame, extent, heap);
}

absl::StatusOr<Cached<Page>> FrameReader::ReadIndex(Extent extent, bool lasting) {
  WT_ASSIGN_OR_RETURN(const Frame frame, ReadUncompressedFrame(extent));
  return UnpackPage(frame, extent, lasting ? file_->store().HeapFor(CachedKind::kIndex) : nullptr);
}

absl::Status FrameReader::ReadBytes(Extent extent, std::string& bytes) {
  WT_ASSIGN_OR_RETURN(const Frame frame, ReadUncompressedFrame(extent));
  bytes = frame.payload;
  return absl::OkStatus();
}

absl::StatusOr<FileMetadata> FrameReader::ReadMetadata(Extent extent) {
  WT_ASSIGN_OR_RETURN(const Frame frame, ReadUncompressedFrame(extent));
  return FileMetadata::Parse(file_->path(), frame.payload);
}

absl::StatusOr<Frame> FrameReader::ReadFrame(Extent extent) {
  WT_RETURN_IF_ERROR(CheckInFile(extent));
  if (!HasBuffered(extent)) {
    const Extent planned = PlanRead(extent);
    absl::Status status = Buffer(planned);
    // The fault may lie in the bytes that were not asked for.
    if (!status.ok() && planned.size > extent.size) status = Buffer(extent);
    WT_RETURN_IF_ERROR(status);
  }
  return Parse({buffer_.get() + (extent.offset - buffered_.offset), extent.size}, extent);
}

absl::Status FrameReader::Buffer(Extent extent) {
  WT_RETURN_IF_ERROR(CheckInFile(extent));
  buffered_ = {};
  if (extent.size > capacity_) {
    capacity_ = 0;
    buffer_.reset();
    buffer_ = {new char[extent.size], BufferDeleter{context_}};
    if (context_ != nullptr) ++context_->read_buffers;
    capacity_ = extent.size;
  }
  WT_RETURN_IF_ERROR(file_->Read(extent.offset, {buffer_.get(), extent.size}));
  buffered_ = last_read_ = extent;
  return absl::OkStatus();
}

void FrameReader::ShrinkBuffer() {
  if (capacity_ <= kMaxReadAhead) return;
  buffer_.reset();
  buffered_ = {};
  capacity_ = 0;
}

absl::Status FrameReader::CheckInFile(Extent extent) const {
  if (extent.size <= std::min(file_->size(), Extent::kMaxBytes) &&
      extent.offset <= file_->size() - extent.size) {
    return absl::OkStatus();
  }
  return file_->Damage("it refers to bytes past its end");
}

// Returns the range to read for the frame at `extent`. Each read that continues the last one is
// four times as large. It may leave a gap, since blocks and values alternate, and some values are
// dead.
Extent FrameReader::PlanRead(Extent extent) const {
  uint64_t size = std::min(4 * last_read_.size, kMaxReadAhead);
  if (context_ != nullptr) {
    size =
        std::min<uint64_t>(size, file_->store().read_ahead_bytes() / (context_->read_buffers + 1));
  }
  if (size < 3 * extent.size) return extent;
  const uint64_t gap = std::min(last_read_.size, 8 * extent.size);
  const uint64_t end = extent.offset + extent.size;
  if (extent.offset >= last_read_.offset) {
    if (extent.offset > last_read_.offset + last_read_.size + gap) return extent;
    return {extent.offset, std::min(size, file_->size() - extent.offset)};
  }
  if (end + gap < last_read_.offset) return extent;
  return {end - std::min(size, end), std::min(size, end)};
}

absl::StatusOr<Frame> FrameReader::Parse(std::string_view bytes, Extent extent) const {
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
                                                     HugePageHeap* heap) const {
  if (frame.count == 0) return file_->Damage("a page is empty");
  std::unique_ptr<Page> page = Page::Allocate(frame.count, frame.size, heap);
  WT_RETURN_IF_ERROR(Unpack(frame, extent, page->bytes()));
  if (!page->Index()) {
    return file_->Damage(Sprintf("the page at offset %d is malformed", extent.offset));
  }
  return Cached<Page>(std::move(page));
}

absl::StatusOr<Cached<LargeValue>> FrameReader::UnpackValue(const Frame& frame, Extent extent,
                                                            HugePageHeap* heap) const {
  if (context_ != nullptr && !context_->ReserveValue(frame.size)) return context_->status;
  std::unique_ptr<LargeValue> value = LargeValue::Allocate(frame.size, heap);
  WT_RETURN_IF_ERROR(Unpack(frame, extent, value->buffer()));
  return Cached<LargeValue>(std::move(value));
}

absl::Status FrameReader::Unpack(const Frame& frame, Extent extent, std::span<char> output) const {
  if (frame.codec == Codec::kNone) {
    StoreBytes(output.data(), frame.payload);
    return absl::OkStatus();
  }
  const bool shared = frame.codec == Codec::kZstdWithDictionary && dictionary_;
  if (frame.codec == Codec::kPackedFloats
          ? UnpackFloats(frame.payload, output)
          : file_->store().decompressor().Decompress(frame.payload,
                                                     shared ? &*dictionary_ : nullptr, output)) {
    return absl::OkStatus();
  }
  return file_->Damage(Sprintf("the block at offset %d does not decompress", extent.offset));
}

absl::Status FrameReader::FetchDictionary(Extent extent) {
  dictionary_ = file_->store().cache().Find<Dictionary>({file_->id(), extent.offset});
  if (dictionary_) return absl::OkStatus();
  std::string bytes;
  WT_RETURN_IF_ERROR(FrameReader(*file_).ReadBytes(extent, bytes));
  auto dictionary = std::make_unique<Dictionary>(bytes);
  if (dictionary->get() == nullptr) return file_->Damage("a dictionary is malformed");
  dictionary_ = Cached<Dictionary>(std::move(dictionary));
  if (context_ == nullptr || context_->fill_cache)
    file_->Keep(extent.offset, dictionary_, CachePriority::kIndex);
  return absl::OkStatus();
}

}  // namespace widetable::internal
