#ifndef WIDETABLE_STORAGE_ENGINE_BUDGET_H_
#define WIDETABLE_STORAGE_ENGINE_BUDGET_H_

#include <algorithm>
#include <cstddef>
#include <thread>

#include "common/base/huge_page.h"
#include "common/base/huge_page_supply.h"
#include "storage/engine/environment.h"
#include "storage/memtable/memtable_maker.h"

namespace widetable::internal {

// How Options::memory_budget is divided.
struct Budget {
  size_t memtable_bytes = 0;  // For each.
  size_t cache_bytes = 0;
  size_t compaction_threads = 1;
  size_t lendable_bytes = 0;  // What the cache may borrow from the memtables.
  size_t ready_pages = 0;     // See HugePageSupply.

  static Budget Divide(size_t total, const Environment& environment) {
    constexpr size_t kMiB = size_t{1} << 20;
    // A larger memtable would save little, and take longer to flush and to replay.
    const size_t memtable = std::min(total / 10, 64 * kMiB);
    // For the buffers of flushes, compactions, the log and zstd.
    const size_t reserve = std::clamp(total / 16, 5 * kMiB / 2, 16 * kMiB);
    // Each compaction thread takes its buffers from `reserve`. Half of the cores are left to the
    // host program.
    const size_t threads = std::clamp<size_t>(
        std::min<size_t>(std::thread::hardware_concurrency() / 2, total / (64 * kMiB)), 1, 4);
    const size_t ready = std::min(total / (96 * kMiB), HugePageSupply::kMostReady);
    return {environment.memtable_bytes.value_or(memtable),
            environment.cache_bytes.value_or(total - kMemtables * memtable - reserve -
                                             ready * kHugePageBytes),
            environment.compaction_threads.value_or(threads),
            environment.cache_bytes ? 0 : kMemtables * memtable, ready};
  }
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_ENGINE_BUDGET_H_
