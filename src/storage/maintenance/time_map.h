#ifndef WIDETABLE_STORAGE_MAINTENANCE_TIME_MAP_H_
#define WIDETABLE_STORAGE_MAINTENANCE_TIME_MAP_H_

#include <vector>

#include "common/model/time.h"
#include "storage/clock/clock_watch.h"

namespace widetable::internal {

// Says which timestamps came from a clock that was ahead, and what they should have been.
//
// The last commit is taken to have happened just now, and each earlier one as long before that as
// the wrong clock says, leaving out the leaps. For example, it is noon, and the commits' times
// leapt a year ahead at 11:00 and have run on for 20 minutes. Those 20 minutes then map to 11:40 to
// 12:00.
class TimeMap {
 public:
  // `latest` is the database's time, which is after `now`.
  TimeMap(const ClockRecord& record, Timestamp latest, Timestamp now);

  // The range of timestamps that came from the wrong clock. Other future timestamps are assumed to
  // be intentional.
  const Interval& wrong() const { return wrong_; }
  // For a time after `now`. The result is not after `now`, and never falls as the time rises.
  Timestamp Corrected(Timestamp time) const;

 private:
  Timestamp now_;
  Interval wrong_;
  std::vector<ClockRecord::Gap> gaps_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_MAINTENANCE_TIME_MAP_H_
