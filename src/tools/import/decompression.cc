#include "tools/import/decompression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <cstddef>
#include <new>

#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"

namespace widetable::internal {
namespace {

absl::Status BadCompression(std::string_view format, std::string_view cause) {
  return absl::DataLossError(
      Sprintf("the file's %s data cannot be decompressed (%s); get the file again", format, cause));
}

constexpr std::string_view kCutShort = "it is cut short";

class GzipSource final : public ByteSource {
 public:
  explicit GzipSource(ByteSource& source) : source_(source) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }

 private:
  absl::Status Produce(char* block, std::size_t& size) override {
    while (size < kBlockBytes) {
      WT_ASSIGN_OR_RETURN(const std::string_view input, source_.Peek());
      if (input.empty() && between_members_) break;
      stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream_.avail_in = static_cast<uInt>(input.size());
      stream_.next_out = reinterpret_cast<Bytef*>(block + size);
      stream_.avail_out = static_cast<uInt>(kBlockBytes - size);
      const int result = inflate(&stream_, Z_NO_FLUSH);
      source_.Consume(input.size() - stream_.avail_in);
      size = kBlockBytes - stream_.avail_out;

      between_members_ = result == Z_STREAM_END;
      if (between_members_) {
        inflateReset(&stream_);
      } else if (result == Z_MEM_ERROR) {
        return OutOfMemory();
      } else if (result != Z_OK) {
        return BadCompression("gzip", stream_.msg != nullptr ? stream_.msg : kCutShort);
      }
    }
    return absl::OkStatus();
  }

  ByteSource& source_;
  z_stream stream_ = {};
  bool between_members_ = false;
};

class ZstdSource final : public ByteSource {
 public:
  explicit ZstdSource(ByteSource& source) : source_(source) {
    if (context_ == nullptr) throw std::bad_alloc();
  }
  ~ZstdSource() override { ZSTD_freeDCtx(context_); }

 private:
  absl::Status Produce(char* block, std::size_t& size) override {
    while (size < kBlockBytes) {
      WT_ASSIGN_OR_RETURN(const std::string_view input, source_.Peek());
      if (input.empty() && between_frames_) break;
      ZSTD_inBuffer in = {.src = input.data(), .size = input.size(), .pos = 0};
      ZSTD_outBuffer out = {.dst = block, .size = kBlockBytes, .pos = size};
      const std::size_t result = ZSTD_decompressStream(context_, &out, &in);
      if (ZSTD_isError(result) != 0) return BadCompression("zstd", ZSTD_getErrorName(result));
      between_frames_ = result == 0;
      if (input.empty() && out.pos == size && !between_frames_) {
        return BadCompression("zstd", kCutShort);
      }
      source_.Consume(in.pos);
      size = out.pos;
    }
    return absl::OkStatus();
  }

  ByteSource& source_;
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
  bool between_frames_ = false;
};

}  // namespace

std::unique_ptr<ByteSource> OpenDecompressor(ByteSource& source, std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return std::make_unique<GzipSource>(source);
  // The second is a frame to skip, with which pzstd begins its files.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("P*M\x18")) {
    return std::make_unique<ZstdSource>(source);
  }
  return nullptr;
}

}  // namespace widetable::internal
