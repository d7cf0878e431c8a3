#include "engine/throttle.h"

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "engine/budget.h"
#include "model/time.h"
#include "tablet/view.h"

namespace widetable::internal {

Duration PauseFor(const View& view, size_t memtable_capacity, size_t before, size_t after) {
  using std::chrono::milliseconds;
  constexpr size_t kManyRuns = 14;
  constexpr Duration kLongestPause = milliseconds(50);

  // A pause costs a system call, so there is one for a step of bytes, not for each write.
  const size_t step = std::clamp<size_t>(memtable_capacity / 8, 1, 128 << 10);
  const size_t steps = after / step - before / step;
  if (steps == 0) return Duration::zero();

  std::chrono::duration<double, std::milli> for_each_mib{0};
  if (view.memtables.size() == kMemtables) {
    // The last memtable should last until a flush has freed another.
    const double filled = static_cast<double>(after) / static_cast<double>(memtable_capacity);
    for_each_mib += milliseconds(60) * filled * filled;
  }
  if (view.max_runs > kManyRuns) {
    const double excess = static_cast<double>(std::min(view.max_runs, kTooManyRuns) - kManyRuns) /
                          (kTooManyRuns - kManyRuns);
    for_each_mib += milliseconds(200) * excess * excess;
  }
  const auto pause = for_each_mib * static_cast<double>(steps * step) / (1 << 20);
  return std::min(std::chrono::ceil<Duration>(pause), kLongestPause);
}

}  // namespace widetable::internal
