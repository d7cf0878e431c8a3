#ifndef WIDETABLE_COMMON_MODEL_TIME_H_
#define WIDETABLE_COMMON_MODEL_TIME_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <ranges>
#include <string>

#include "absl/status/status.h"
#include "common/base/coding.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

using Duration = std::chrono::microseconds;

inline constexpr Duration kTick{1};
inline constexpr Timestamp kFirstTime{};
inline constexpr Timestamp kLastTime = Timestamp::max();

constexpr int64_t Micros(Timestamp time) { return time.time_since_epoch().count(); }
constexpr Timestamp FromMicros(int64_t micros) { return Timestamp(Duration(micros)); }

// For a `duration` that is not negative. Stops at kLastTime.
constexpr Timestamp SaturatingAdd(Timestamp time, Duration duration) {
  return time > kLastTime - duration ? kLastTime : time + duration;
}

constexpr bool IsWholeMillisecond(Timestamp time) { return Micros(time) % 1000 == 0; }

inline void AppendTime(std::string& out, Timestamp time) { AppendVarint(out, Micros(time)); }
inline Timestamp ReadTime(ByteReader& in) { return FromMicros(in.Varint(INT64_MAX)); }

// The times from `oldest` to `newest`, both included.
struct Interval {
  Timestamp oldest = kFirstTime;
  Timestamp newest = kLastTime;

  bool Contains(Timestamp time) const { return oldest <= time && time <= newest; }
};

// InvalidArgument if `range` has a negative bound or holds no time.
absl::Status CheckTimeRange(const TimeRange& range);
// For a range that has passed the check.
Interval ToInterval(const TimeRange& range);
bool IsWholeMilliseconds(const TimeRange& range);

// A union of intervals.
class IntervalSet {
 public:
  void Add(Interval interval);
  bool Contains(Timestamp time) const;
  void Clear() { oldest_by_newest_.clear(); }

  // Visits disjoint intervals, newest first.
  template <class Visit>
  void ForEach(Visit visit) const {
    for (const auto& [newest, oldest] : std::views::reverse(oldest_by_newest_)) {
      visit(Interval{oldest, newest});
    }
  }

 private:
  std::map<Timestamp, Timestamp> oldest_by_newest_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_TIME_H_
