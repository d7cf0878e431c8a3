#ifndef WIDETABLE_STORAGE_METRICS_MONITOR_H_
#define WIDETABLE_STORAGE_METRICS_MONITOR_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "common/base/ids.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/threads.h"
#include "common/model/entry.h"
#include "widetable/statistics.h"

namespace widetable::internal {

// The totals that Statistics reports, and the way to Options::on_event. Thread-safe.
class Monitor {
 public:
  explicit Monitor(std::function<void(const Event&)> on_event) : on_event_(std::move(on_event)) {}

  // These count an event and pass it on, unless there is no memory for its message.
  template <class... Args>
  void Report(Event::Kind kind, const absl::FormatSpec<Args...>& format, const Args&... args) {
    ++events_[Number(kind)];
    if (!on_event_) return;
    IgnoreOutOfMemory([&] { on_event_({kind, Sprintf(format, args...)}); });
  }
  void ReportFailure(std::string_view job, const absl::Status& status);

  void CountRead(const ReadContext& read);
  // True for one in kSampledReads of a thread's calls.
  bool SampleRead() {
    std::atomic<uint64_t>& ticks = shards_[ThreadShard()].ticks;
    const uint64_t tick = ticks.load(std::memory_order_relaxed) + 1;
    ticks.store(tick, std::memory_order_relaxed);
    return tick % kSampledReads == 0;
  }
  static constexpr uint64_t kSampledReads = 16;

  // Sets the totals, and leaves the other figures.
  void Fill(Statistics& statistics) const;

  std::atomic<uint64_t> log_bytes = 0;
  std::atomic<uint64_t> flush_bytes = 0;
  std::atomic<uint64_t> compaction_bytes = 0;
  std::atomic<int64_t> throttled_micros = 0;

 private:
  struct alignas(kCacheLineBytes) Shard {
    std::atomic<uint64_t> ticks = 0;
    std::atomic<uint64_t> cache_hits = 0;
    std::atomic<uint64_t> cache_misses = 0;
    std::atomic<uint64_t> bloom_negatives = 0;
    std::atomic<uint64_t> bloom_positives = 0;
    std::atomic<uint64_t> bloom_false_positives = 0;
  };

  uint64_t CountOf(Event::Kind kind) const { return events_[Number(kind)].load(); }

  const std::function<void(const Event&)> on_event_;
  std::array<std::atomic<uint64_t>, Number(Event::Kind::kClockBehind) + 1> events_ = {};
  std::array<Shard, kThreadShards> shards_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_METRICS_MONITOR_H_
