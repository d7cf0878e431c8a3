#include "storage/sstable/compression.h"

#include <zdict.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "common/base/coding.h"
#include "common/base/threads.h"
#include "storage/sstable/float_packing.h"

namespace widetable::internal {
namespace {

constexpr int kLevel = 1;

// The header of a zstd frame with one compressed block: the magic number, no optional fields, a
// window of 1 MiB, and the block's own header. With small blocks these bytes would be over 1% of a
// file, so they are not stored, and are rebuilt for decompression.
using FrameHeader = std::array<char, 9>;
constexpr size_t kWindowAt = 5;

FrameHeader HeaderFor(size_t block_bytes) {
  constexpr size_t kLastAndCompressed = 0b101;
  FrameHeader header = {'\x28', '\xb5', '\x2f', '\xfd', '\x00', '\x50'};
  const size_t block_header = block_bytes << 3 | kLastAndCompressed;
  std::memcpy(&header[kWindowAt + 1], &block_header, 3);
  return header;
}

// Returns `frame` without its header. Returns nullopt if HeaderFor could not rebuild that header; a
// different window size does not matter.
std::optional<std::string_view> OnlyBlockOf(std::string_view frame) {
  if (frame.size() <= sizeof(FrameHeader)) return std::nullopt;
  const std::string_view block = frame.substr(sizeof(FrameHeader));
  FrameHeader header = HeaderFor(block.size());
  header[kWindowAt] = frame[kWindowAt];
  return frame.starts_with({header.data(), header.size()}) ? std::optional(block) : std::nullopt;
}

}  // namespace

// zstd's search for the best content takes longer than compressing a whole file, and gains little
// over taking some of the samples as they are. Most of the gain is in the shared entropy tables.
std::string TrainDictionary(std::string_view samples, std::span<const size_t> sizes) {
  constexpr size_t kSamplesForEachKept = 16;
  constexpr size_t kTableBytes = 1024;
  std::string content;
  std::string others;
  std::vector<size_t> other_sizes;
  for (size_t i = 0; i < sizes.size(); samples.remove_prefix(sizes[i++])) {
    const bool kept = i % kSamplesForEachKept == 0;
    (kept ? content : others).append(samples.substr(0, sizes[i]));
    if (!kept) other_sizes.push_back(sizes[i]);
  }
  if (others.empty()) return "";
  std::string dictionary(content.size() + kTableBytes, '\0');
  ZDICT_params_t parameters = {};
  parameters.compressionLevel = kLevel;
  const size_t size = ZDICT_finalizeDictionary(
      dictionary.data(), dictionary.size(), content.data(), content.size(), others.data(),
      other_sizes.data(), static_cast<unsigned>(other_sizes.size()), parameters);
  dictionary.resize(ZDICT_isError(size) ? 0 : size);
  return dictionary;
}

CompressionStream::CompressionStream(size_t worthwhile, std::string_view dictionary)
    : dictionary_(dictionary.empty()
                      ? nullptr
                      : ZSTD_createCDict(dictionary.data(), dictionary.size(), kLevel),
                  ZSTD_freeCDict),
      worthwhile_(worthwhile) {}

std::optional<std::string_view> Compressor::Compress(std::string_view bytes,
                                                     CompressionStream& stream) {
  constexpr size_t kToleratedFailures = 8;
  constexpr size_t kMostDoublings = 7;
  if (stream.to_skip_ > 0) {
    --stream.to_skip_;
    return std::nullopt;
  }
  const std::optional<std::string_view> compressed = TryToCompress(bytes, stream);
  stream.failures_ = compressed ? 0 : stream.failures_ + 1;
  if (stream.failures_ > kToleratedFailures) {
    stream.to_skip_ =
        (size_t{2} << std::min(stream.failures_ - kToleratedFailures, kMostDoublings)) - 1;
  }
  return compressed;
}

std::optional<std::string_view> Compressor::CompressFloats(std::string_view bytes) {
  Reserve(bytes.size());
  const std::optional<size_t> size = PackFloats(bytes, {output_.get(), capacity_});
  if (!size) return std::nullopt;
  return std::string_view(output_.get(), *size);
}

void Compressor::Reserve(size_t room) {
  if (capacity_ >= room) return;
  output_ = std::make_unique_for_overwrite<char[]>(room);
  capacity_ = room;
}

void Compressor::Shrink() {
  constexpr size_t kKeptBytes = size_t{256} << 10;
  if (capacity_ <= kKeptBytes) return;
  output_.reset();
  capacity_ = 0;
}

std::optional<std::string_view> Compressor::TryToCompress(std::string_view bytes,
                                                          const CompressionStream& stream) {
  if (context_ == nullptr) {
    context_.reset(ZSTD_createCCtx());
    if (context_ == nullptr) return std::nullopt;
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kLevel);
    // Our own Frame records the size and whether a dictionary is used, so zstd need not store them.
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_contentSizeFlag, 0);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_dictIDFlag, 0);
  }
  ZSTD_CCtx_reset(context_.get(), ZSTD_reset_session_only);
  ZSTD_CCtx_refCDict(context_.get(), stream.dictionary_.get());
  Reserve(ZSTD_compressBound(bytes.size()));
  const size_t size =
      ZSTD_compress2(context_.get(), output_.get(), capacity_, bytes.data(), bytes.size());
  if (ZSTD_isError(size) || size >= bytes.size() - bytes.size() / stream.worthwhile_)
    return std::nullopt;
  const std::string_view frame(output_.get(), size);
  return stream.has_dictionary() ? OnlyBlockOf(frame) : frame;
}

// zstd returns null both for a malformed dictionary and for lack of memory. Only in the second case
// has malloc set errno.
Dictionary::Dictionary(std::string_view bytes) : prepared_(nullptr, ZSTD_freeDDict) {
  errno = 0;
  prepared_.reset(ZSTD_createDDict(bytes.data(), bytes.size()));
  if (prepared_ == nullptr && errno == ENOMEM) throw std::bad_alloc();
}

Decompressor::~Decompressor() {
  for (Slot& slot : idle_) ZSTD_freeDCtx(slot.context.load());
}

bool Decompressor::Decompress(std::string_view compressed, const Dictionary* dictionary,
                              std::span<char> output) {
  absl::InlinedVector<char, 2048> frame;
  if (dictionary != nullptr) {
    frame.resize(sizeof(FrameHeader) + compressed.size());
    StoreBytes(StoreFixed(frame.data(), HeaderFor(compressed.size())), compressed);
    compressed = {frame.data(), frame.size()};
  }
  std::atomic<ZSTD_DCtx*>& slot = idle_[ThreadShard()].context;
  ZSTD_DCtx* context = slot.exchange(nullptr, std::memory_order_acquire);
  if (context == nullptr) context = ZSTD_createDCtx();
  // Returning false would be reported as a damaged file.
  if (context == nullptr) throw std::bad_alloc();
  const size_t size =
      dictionary != nullptr
          ? ZSTD_decompress_usingDDict(context, output.data(), output.size(), compressed.data(),
                                       compressed.size(), dictionary->get())
          : ZSTD_decompressDCtx(context, output.data(), output.size(), compressed.data(),
                                compressed.size());
  ZSTD_freeDCtx(slot.exchange(context, std::memory_order_acq_rel));
  return size == output.size();
}

}  // namespace widetable::internal
