#include "common/model/time.h"

#include <algorithm>

#include "common/base/status.h"

namespace widetable {

Timestamp Now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

}  // namespace widetable

namespace widetable::internal {

absl::Status CheckTimeRange(const TimeRange& range) {
  const Timestamp start = range.start.value_or(kFirstTime);
  if (start < kFirstTime || range.end.value_or(kLastTime) < kFirstTime) {
    return InvalidArgument("a time range has a negative bound; timestamps count from 1970");
  }
  if (range.end && *range.end <= start) {
    return InvalidArgument("the time range [%d, %d) holds no time; its end must follow its start",
                           Micros(start), Micros(*range.end));
  }
  return absl::OkStatus();
}

Interval ToInterval(const TimeRange& range) {
  return {range.start.value_or(kFirstTime), range.end ? *range.end - kTick : kLastTime};
}

bool IsWholeMilliseconds(const TimeRange& range) {
  return IsWholeMillisecond(range.start.value_or(kFirstTime)) &&
         IsWholeMillisecond(range.end.value_or(kFirstTime));
}

void IntervalSet::Add(Interval interval) {
  auto it = oldest_by_newest_.lower_bound(interval.oldest - kTick);
  while (it != oldest_by_newest_.end() && it->second - kTick <= interval.newest) {
    interval = {std::min(interval.oldest, it->second), std::max(interval.newest, it->first)};
    it = oldest_by_newest_.erase(it);
  }
  oldest_by_newest_.emplace_hint(it, interval.newest, interval.oldest);
}

bool IntervalSet::Contains(Timestamp time) const {
  const auto it = oldest_by_newest_.lower_bound(time);
  return it != oldest_by_newest_.end() && it->second <= time;
}

}  // namespace widetable::internal
