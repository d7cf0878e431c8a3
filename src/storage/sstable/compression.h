#ifndef WIDETABLE_STORAGE_SSTABLE_COMPRESSION_H_
#define WIDETABLE_STORAGE_SSTABLE_COMPRESSION_H_

#include <zstd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/base/cache.h"
#include "common/base/threads.h"

namespace widetable::internal {

// Builds a zstd dictionary for blocks that resemble the samples. `samples` is their concatenation,
// and `sizes` has the length of each. Returns an empty string if zstd cannot build one.
std::string TrainDictionary(std::string_view samples, std::span<const size_t> sizes);

// One stream of similar inputs to compress, such as the blocks of a section.
class CompressionStream {
 public:
  // Inputs stay as they are unless compression saves at least one byte in `worthwhile`.
  explicit CompressionStream(size_t worthwhile, std::string_view dictionary = {});

  bool has_dictionary() const { return dictionary_ != nullptr; }

 private:
  friend class Compressor;

  std::unique_ptr<ZSTD_CDict, decltype(&ZSTD_freeCDict)> dictionary_;
  size_t worthwhile_;
  // After several inputs in a row did not compress, ever more of those that follow are not tried.
  size_t failures_ = 0;
  size_t to_skip_ = 0;
};

// zstd's working memory, which any number of streams can share.
class Compressor {
 public:
  // Returns a zstd frame or, if there is a dictionary, only the contents of the frame's single
  // block. Returns nullopt if compression would save too little, or probably would. The result is
  // valid until the next call or Shrink.
  std::optional<std::string_view> Compress(std::string_view bytes, CompressionStream& stream);
  // The same with PackFloats.
  std::optional<std::string_view> CompressFloats(std::string_view bytes);
  // Frees the result's memory if that is much.
  void Shrink();

 private:
  void Reserve(size_t room);
  std::optional<std::string_view> TryToCompress(std::string_view bytes,
                                                const CompressionStream& stream);

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{nullptr, ZSTD_freeCCtx};
  std::unique_ptr<char[]> output_;
  size_t capacity_ = 0;
};

// A dictionary, prepared for decompression.
class Dictionary final : public Cache::Item {
 public:
  explicit Dictionary(std::string_view bytes);

  // Null if the bytes were malformed.
  const ZSTD_DDict* get() const { return prepared_.get(); }
  size_t charge() const { return sizeof(*this) + ZSTD_sizeof_DDict(get()); }

 private:
  std::unique_ptr<ZSTD_DDict, decltype(&ZSTD_freeDDict)> prepared_;
};

// Thread-safe. It keeps zstd's working memory between calls.
class Decompressor {
 public:
  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor();

  // False unless `compressed` fills `output` exactly. `dictionary` may be null.
  bool Decompress(std::string_view compressed, const Dictionary* dictionary,
                  std::span<char> output);

 private:
  struct alignas(kCacheLineBytes) Slot {
    std::atomic<ZSTD_DCtx*> context = nullptr;
  };

  std::array<Slot, kThreadShards> idle_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_SSTABLE_COMPRESSION_H_
