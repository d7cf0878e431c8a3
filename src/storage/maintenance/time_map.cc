#include "storage/maintenance/time_map.h"

#include <algorithm>

namespace widetable::internal {

TimeMap::TimeMap(const ClockRecord& record, Timestamp latest, Timestamp now)
    : now_(now), wrong_{now + kTick, latest}, gaps_(record.gaps.begin(), record.gaps.end()) {
  for (const ClockRecord::Gap& gap : gaps_) {
    // A program may have read the clock for a timestamp some time before its commit.
    if (gap.from <= now && now < gap.to) wrong_.oldest = std::max(wrong_.oldest, gap.to - kHold);
  }
}

Timestamp TimeMap::Corrected(Timestamp time) const {
  Duration age = std::max(wrong_.newest - time, Duration::zero());
  for (const ClockRecord::Gap& gap : gaps_) {
    age -= std::max(std::min(gap.to, wrong_.newest) - std::max(gap.from, time), Duration::zero());
  }
  return std::max(now_ - std::max(age, Duration::zero()), kFirstTime);
}

}  // namespace widetable::internal
