#ifndef WIDETABLE_STORAGE_COMMIT_BUILDER_POOL_H_
#define WIDETABLE_STORAGE_COMMIT_BUILDER_POOL_H_

#include <array>
#include <atomic>
#include <memory>
#include <utility>

#include "common/base/threads.h"
#include "storage/commit/batch_builder.h"

namespace widetable::internal {

// Keeps builders from one write to the next, so that a small write allocates nothing. Thread-safe.
class BuilderPool {
 public:
  BuilderPool() = default;
  BuilderPool(const BuilderPool&) = delete;
  BuilderPool& operator=(const BuilderPool&) = delete;
  ~BuilderPool() {
    for (Shard& shard : shards_) shard.Exchange(nullptr);
  }

  std::unique_ptr<BatchBuilder> Take() {
    std::unique_ptr<BatchBuilder> idle = shards_[ThreadShard()].Exchange(nullptr);
    return idle != nullptr ? std::move(idle) : std::make_unique_for_overwrite<BatchBuilder>();
  }

  // An idle builder is outside the memory budget, so one whose buffers have grown is freed.
  void Return(std::unique_ptr<BatchBuilder> builder) {
    builder->Release();
    if (builder->IsSmall()) shards_[ThreadShard()].Exchange(std::move(builder));
  }

 private:
  struct alignas(kCacheLineBytes) Shard {
    std::unique_ptr<BatchBuilder> Exchange(std::unique_ptr<BatchBuilder> builder) {
      return std::unique_ptr<BatchBuilder>(idle.exchange(builder.release()));
    }

    std::atomic<BatchBuilder*> idle = nullptr;
  };

  std::array<Shard, kThreadShards> shards_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_BUILDER_POOL_H_
