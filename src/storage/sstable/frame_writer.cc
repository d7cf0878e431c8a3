#include "storage/sstable/frame_writer.h"

#include <utility>

#include "common/base/coding.h"
#include "common/base/hash.h"
#include "storage/file/format.h"

namespace widetable::internal {
namespace {

// Writes end at multiples of this. The kernel can then cache the file in large pieces, which are
// cheaper to allocate, to write back and to find.
constexpr size_t kFrameBufferBytes = 128 << 10;

}  // namespace

FrameWriter::FrameWriter(std::unique_ptr<WritableFile> file, std::shared_ptr<DataFile> data,
                         Compressor& compressor, bool will_sync)
    : file_(std::move(file)),
      data_(std::move(data)),
      compressor_(compressor),
      will_sync_(will_sync),
      buffer_(kRowsMagic) {}

Extent FrameWriter::Write(std::string_view bytes, size_t count, CompressionStream* stream) {
  Frame frame{.count = static_cast<uint32_t>(count),
              .size = static_cast<uint32_t>(bytes.size()),
              .payload = bytes};
  if (count > 0 && bytes.size() > Frame::kMaxCompressedPageBytes) stream = nullptr;
  if (const auto compressed =
          stream != nullptr ? compressor_.Compress(bytes, *stream) : std::nullopt) {
    frame.codec = stream->has_dictionary() ? Codec::kZstdWithDictionary : Codec::kZstd;
    frame.payload = *compressed;
  } else if (const auto packed = stream != nullptr && count == 0 ? compressor_.CompressFloats(bytes)
                                                                 : std::nullopt) {
    frame.codec = Codec::kPackedFloats;
    frame.payload = *packed;
  }
  const Extent extent = Write(frame);
  compressor_.Shrink();
  return extent;
}

Extent FrameWriter::Write(const Frame& frame) {
  const uint64_t offset = size();
  if (frame.payload.size() < kFrameBufferBytes) {
    fingerprint_ += frame.AppendTo(buffer_, data_->identity(), offset);
  } else {
    // The payload is not copied, since it may take much of the memory there is.
    std::string head;
    frame.AppendHead(head);
    const uint64_t checksum = Hash(head, frame.payload, data_->identity().Seed(offset));
    buffer_.append(head);
    Drain();
    Append(frame.payload);
    AppendFixed(buffer_, checksum);
    fingerprint_ += checksum;
  }
  const Extent extent{offset, size() - offset};
  if (const uint64_t end = size() - size() % kFrameBufferBytes; end > written_) {
    const size_t bytes = end - written_;
    Append({buffer_.data(), bytes});
    buffer_.erase(0, bytes);
  }
  return extent;
}

Extent FrameWriter::WriteMetadata(FileMetadata metadata) {
  metadata.previous = last_metadata_;
  return last_metadata_.emplace(Write(metadata.Encode(), 0, nullptr));
}

absl::Status FrameWriter::Finish() {
  buffer_.append(Footer{*last_metadata_, data_->identity(), fingerprint_}.Encode());
  Drain();
  buffer_.shrink_to_fit();
  if (will_sync_) file_->WillSync();
  data_->SetSeal({size(), fingerprint_});
  return status_;
}

void FrameWriter::Drain() {
  Append(buffer_);
  ClearBuffer(buffer_);
}

void FrameWriter::Append(std::string_view bytes) {
  constexpr uint64_t kBytesPerHint = 2 << 20;
  if (status_.ok()) status_ = file_->Append(bytes);
  const uint64_t before = std::exchange(written_, written_ + bytes.size());
  if (will_sync_ && written_ / kBytesPerHint > before / kBytesPerHint) file_->WillSync();
}

}  // namespace widetable::internal
