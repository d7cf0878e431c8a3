#include "storage/commit/throttle.h"

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "common/model/time.h"
#include "storage/memtable/memtable_maker.h"
#include "storage/version/view.h"

namespace widetable::internal {

Throttle::Delay Throttle::DelayFor(const View& view, size_t before, size_t after) const {
  using std::chrono::milliseconds;
  constexpr size_t kManyRuns = 14;
  constexpr size_t kTooManyRuns = 32;
  constexpr Duration kLongestPause = milliseconds(50);

  // A pause costs a system call, so there is one for a step of bytes, not for each write.
  const size_t step = std::clamp<size_t>(memtable_capacity_ / 8, 1, 128 << 10);
  const size_t steps = after / step - before / step;
  if (steps == 0) return {};

  std::chrono::duration<double, std::milli> for_each_mib{0};
  if (view.memtables.size() == kMemtables) {
    // No spare memtable is left. Slow writers more as this one fills, so that a flush can finish
    // first.
    const double filled = static_cast<double>(after) / static_cast<double>(memtable_capacity_);
    for_each_mib += milliseconds(60) * filled * filled;
  }
  if (view.max_runs > kManyRuns) {
    const double excess = static_cast<double>(std::min(view.max_runs, kTooManyRuns) - kManyRuns) /
                          (kTooManyRuns - kManyRuns);
    for_each_mib += milliseconds(200) * excess * excess;
  }
  const auto pause = for_each_mib * static_cast<double>(steps * step) / (1 << 20);
  return {std::min(std::chrono::ceil<Duration>(pause), kLongestPause),
          view.max_runs >= kTooManyRuns};
}

void Throttle::Serve(Delay delay) {
  const auto start = std::chrono::steady_clock::now();
  const bool worked = tasks_.Help() || (delay.compact && !compactor_.busy() && compactor_.Poll());
  if (!worked) executor_.Pause(delay.pause);
  monitor_.throttled_micros +=
      std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace widetable::internal
