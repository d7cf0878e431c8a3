#include "storage/read/read_meter.h"

#include <algorithm>
#include <atomic>
#include <bit>

namespace widetable::internal {

// Small debts are sampled, so that reads seldom write to memory that other threads use.
void ReadMeter::AddDebts(const View& view, const Tablet* tablet, uint64_t dead, uint64_t of_runs) {
  constexpr uint64_t kLargeDebt = 1024;
  const uint64_t debt = dead * kCostOfBloomProbe + of_runs;
  if (debt < kLargeDebt && !monitor_.SampleRead()) return;
  const uint64_t weight = debt < kLargeDebt ? Monitor::kSampledReads : 1;
  const auto add = [this](std::atomic<uint64_t>& total, uint64_t amount) {
    const uint64_t before = total.fetch_add(amount, std::memory_order_relaxed);
    // A flush or a compaction may have become due. Wake the background threads only when the debt
    // passes a power of two, to keep wake-ups rare.
    if (before + amount >= std::max(kMinReadDebt, std::bit_ceil(before + 1))) executor_.Wake();
  };
  if (dead > 0) add(view.memtables.front()->read_debt(), dead * kCostOfBloomProbe * weight);
  if (tablet != nullptr) add(tablet->activity->read_debt, debt * weight);
}

}  // namespace widetable::internal
