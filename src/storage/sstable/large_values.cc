#include "storage/sstable/large_values.h"

#include <map>
#include <utility>

#include "absl/status/statusor.h"

namespace widetable::internal {
namespace {

class ValueReaders final : public ValueBuffers {
 public:
  FrameReader& For(const std::shared_ptr<const DataFile>& file, ReadContext& context) {
    // Often enough to let go of the files of tablets that the scan has left.
    constexpr uint64_t kUsesPerSweep = 4096;
    if (last_ != nullptr) last_->ShrinkBuffer();
    last_ = nullptr;
    if (++uses_ % kUsesPerSweep == 0) {
      std::erase_if(readers_, [this](const auto& entry) {
        return entry.second.last_use + kUsesPerSweep < uses_;
      });
    }
    Reader& reader = readers_.try_emplace(file->id(), file, context).first->second;
    reader.last_use = uses_;
    return *(last_ = &reader.frames);
  }

 private:
  struct Reader {
    Reader(std::shared_ptr<const DataFile> data, ReadContext& context)
        : file(std::move(data)), frames(*file, &context) {}

    const std::shared_ptr<const DataFile> file;
    FrameReader frames;
    uint64_t last_use = 0;
  };

  std::map<FileId, Reader> readers_;
  FrameReader* last_ = nullptr;
  uint64_t uses_ = 0;
};

}  // namespace

bool ShouldCache(Cache& cache, Extent extent, ReadContext& context) {
  const bool is_long_scan = context.scans && context.bytes_loaded > cache.capacity() / 32;
  context.bytes_loaded += extent.size;
  // One value must not push out much of the cache.
  if (!context.fill_cache || extent.size > cache.capacity() / 4) return false;
  return is_long_scan ? cache.HasRoom() : cache.Admits();
}

Cached<LargeValue> FetchLargeValue(const std::shared_ptr<const DataFile>& file, Extent extent,
                                   ReadContext& context) {
  Cache& cache = file->store().cache();
  ++context.stats.blocks_seen;
  if (Cached<LargeValue> cached = cache.Find<LargeValue>({file->id(), extent.offset})) {
    // The reader keeps it alive, even after the cache has let it go.
    return context.ReserveValue(cached->bytes().size()) ? cached : Cached<LargeValue>();
  }
  ++context.stats.blocks_read;
  const bool keep = ShouldCache(cache, extent, context);
  absl::StatusOr<Cached<LargeValue>> value =
      context.scans ? ValueReaderFor(file, context).ReadLargeValue(extent, keep)
                    : FrameReader(*file, &context).ReadLargeValue(extent, keep);
  if (!value.ok()) {
    context.Fail(value.status());
    return {};
  }
  if (keep && (*value)->charge() <= cache.capacity() / 4)
    file->Keep(extent.offset, *value, CachePriority::kRows);
  return *std::move(value);
}

FrameReader& ValueReaderFor(const std::shared_ptr<const DataFile>& file, ReadContext& context) {
  if (context.value_buffers == nullptr) context.value_buffers = std::make_unique<ValueReaders>();
  return static_cast<ValueReaders&>(*context.value_buffers).For(file, context);
}

}  // namespace widetable::internal
