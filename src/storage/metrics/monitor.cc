#include "storage/metrics/monitor.h"

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "common/base/ids.h"
#include "common/base/sprintf.h"
#include "common/base/threads.h"
#include "common/model/entry.h"
#include "common/model/time.h"
#include "widetable/statistics.h"

namespace widetable::internal {

void Monitor::ReportFailure(std::string_view job, const absl::Status& status) {
  ++events_[Number(Event::Kind::kBackgroundError)];
  if (!on_event_) return;
  IgnoreOutOfMemory([&] {
    on_event_(
        {Event::Kind::kBackgroundError, Sprintf("%s failed: %s", job, status.message()), status});
  });
}

void Monitor::CountRead(const ReadContext& read) {
  const auto add = [](std::atomic<uint64_t>& total, uint64_t count) {
    if (count > 0) total.fetch_add(count, std::memory_order_relaxed);
  };
  Shard& shard = shards_[ThreadShard()];
  add(shard.cache_hits, read.stats.blocks_seen - read.stats.blocks_read);
  add(shard.cache_misses, read.stats.blocks_read);
  add(shard.bloom_negatives, read.bloom_negatives);
  add(shard.bloom_positives, read.bloom_checks - read.bloom_negatives);
  add(shard.bloom_false_positives, read.bloom_false_positives);
}

void Monitor::Fill(Statistics& statistics) const {
  for (const Shard& shard : shards_) {
    const uint64_t negatives = shard.bloom_negatives;
    statistics.cache_hits += shard.cache_hits;
    statistics.cache_misses += shard.cache_misses;
    statistics.bloom_false_positives += shard.bloom_false_positives;
    statistics.bloom_negatives += negatives;
    statistics.bloom_checks += negatives + shard.bloom_positives;
  }
  statistics.log_bytes_written = log_bytes;
  statistics.flush_bytes_written = flush_bytes;
  statistics.compaction_bytes_written = compaction_bytes;
  statistics.flushes = CountOf(Event::Kind::kFlush);
  statistics.compactions = CountOf(Event::Kind::kCompaction);
  statistics.splits = CountOf(Event::Kind::kSplit);
  statistics.merges = CountOf(Event::Kind::kMerge);
  statistics.background_errors = CountOf(Event::Kind::kBackgroundError);
  statistics.time_throttled = Duration(throttled_micros.load());
}

}  // namespace widetable::internal
