// Which rows are being read and written, as a sample of bounded size.
#ifndef WIDETABLE_STORAGE_METRICS_LOAD_H_
#define WIDETABLE_STORAGE_METRICS_LOAD_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/threads.h"
#include "common/model/key_range.h"
#include "common/model/time.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// A tablet or a row counts as hot if it has more than 1/kLoadParts of its table's load.
inline constexpr size_t kLoadParts = 8;
// Fewer samples than this are too few to judge by.
inline constexpr size_t kTellingSamples = 32;

enum class RowUse : uint8_t { kRead, kWrite };

struct LoadSample {
  TableId table{};
  std::string key = {};
  RowUse use = RowUse::kRead;
  uint64_t lot = 0;  // A random number. A window keeps the samples with the lowest numbers.
};

// The sample of a stretch of time.
struct LoadWindow {
  Timestamp start = kFirstTime;
  Timestamp end = kFirstTime;
  uint64_t weight = 1;                   // The uses that a sample stands for.
  std::vector<LoadSample> samples = {};  // By table and key.

  std::span<const LoadSample> In(TableId table, const KeyRange& range) const;
  double UsesPerSecond(size_t sampled) const;
};

// Newest first.
using LoadWindows = std::vector<std::shared_ptr<const LoadWindow>>;

// Samples row accesses. Each access draws a random number, and is kept if that is below a
// threshold. The threshold is halved whenever there are too many samples. So all accesses in a
// window have the same chance of being kept, and one that is not sampled needs neither a lock nor
// the clock. Thread-safe.
class LoadSampler {
 public:
  // A window ends at the first call of Ended or Recent after it has lasted this long.
  static constexpr Duration kWindow = std::chrono::seconds(5);

  explicit LoadSampler(Timestamp now);

  void Count(TableId table, std::string_view key, RowUse use) {
    // A multiplicative generator, of which only the high bits matter. Threads that share one may
    // draw the same lot, which does no harm.
    std::atomic<uint64_t>& state = shards_[ThreadShard()].state;
    const uint64_t lot = state.load(std::memory_order_relaxed) * 0xd1342543de82ef95 + 1;
    state.store(lot, std::memory_order_relaxed);
    if (lot <= bar_.load(std::memory_order_relaxed)) [[unlikely]] {
      IgnoreOutOfMemory([&] { Keep({table, std::string(key), use, lot}); });
    }
  }

  // The last two windows that have ended, if that was not long ago.
  LoadWindows Ended(Timestamp now);
  // The current, unfinished window, followed by the windows that Ended returns.
  LoadWindows Recent(Timestamp now);

 private:
  struct alignas(kCacheLineBytes) Shard {
    std::atomic<uint64_t> state = 0;
  };

  void Keep(LoadSample sample);

  void MoveOn(Timestamp now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::array<Shard, kThreadShards> shards_;
  alignas(kCacheLineBytes) std::atomic<uint64_t> bar_ = UINT64_MAX;

  alignas(kCacheLineBytes) Mutex mutex_;
  LoadWindow current_ ABSL_GUARDED_BY(mutex_);  // Its samples are in no order.
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;    // The memory that the samples of current_ take.
  LoadWindows ended_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_METRICS_LOAD_H_
