#include "storage/sstable/frame_writer.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "common/base/coding.h"
#include "common/base/hash.h"
#include "storage/file/file_system.h"
#include "storage/file/format.h"
#include "storage/sstable/compression.h"
#include "storage/sstable/file_format.h"

namespace widetable::internal {

FrameWriter::FrameWriter(std::unique_ptr<WritableFile> file, FileIdentity identity)
    : file_(std::move(file)), identity_(identity), buffer_(kRowsMagic) {}

Extent FrameWriter::Write(std::string_view bytes, size_t count, Compressor* compressor) {
  constexpr size_t kBufferBytes = 120 << 10;
  Frame frame{.count = static_cast<uint32_t>(count),
              .size = static_cast<uint32_t>(bytes.size()),
              .payload = bytes};
  if (count > 0 && bytes.size() > Frame::kMaxCompressedPageBytes) compressor = nullptr;
  if (const auto compressed = compressor != nullptr ? compressor->Compress(bytes) : std::nullopt) {
    frame.codec = compressor->has_dictionary() ? Codec::kZstdWithDictionary : Codec::kZstd;
    frame.payload = *compressed;
  }
  const uint64_t offset = size();
  fingerprint_ += frame.AppendTo(buffer_, identity_, offset);
  const Extent extent{offset, size() - offset};
  if (buffer_.size() >= kBufferBytes) Drain();
  return extent;
}

absl::Status FrameWriter::Finish(const FileMetadata& metadata) {
  const Extent extent = Write(metadata.Encode(), 0, nullptr);
  buffer_.append(Footer{extent, identity_, fingerprint_}.Encode());
  Drain();
  if (status_.ok()) status_ = file_->Sync();
  file_.reset();
  return status_;
}

void FrameWriter::Drain() {
  if (status_.ok()) status_ = file_->Append(buffer_);
  written_ += buffer_.size();
  ClearBuffer(buffer_);
}

}  // namespace widetable::internal
