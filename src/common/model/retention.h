#ifndef WIDETABLE_COMMON_MODEL_RETENTION_H_
#define WIDETABLE_COMMON_MODEL_RETENTION_H_

#include <cstdint>
#include <vector>

#include "common/model/time.h"
#include "widetable/gc_rule.h"

namespace widetable::internal {

// When a version's age is judged. A read uses one time for both.
//
// A compaction ranks versions among its inputs alone, and a write newer than those may have deleted
// some of them. So its ranks hold only up to the oldest such write: `ranked`.
struct GcTime {
  Timestamp now;
  Timestamp ranked;

  static GcTime At(Timestamp time) { return {time, time}; }
};

// A GcRule, compiled. However it nests, a rule comes down to an age limit for each rank (the number
// of newer versions), which falls as the rank grows. So what it keeps is a column's newest
// versions.
class Retention {
 public:
  static constexpr Duration kForever = Duration::max();

  explicit Retention(const GcRule& rule);

  bool Keeps(int64_t rank, Timestamp timestamp, const GcTime& time) const {
    if (timestamp < time.now - steps_.front().max_age) return false;
    if (rank == 0) return true;
    const Duration max_age = MaxAge(rank);
    return max_age != kNotAtAll && timestamp >= time.ranked - max_age;
  }

  // The last time at which a version that is kept now still is, if its rank stays.
  Timestamp Expiry(int64_t rank, Timestamp timestamp) const {
    return SaturatingAdd(timestamp, MaxAge(rank));
  }

  // What is older than this is collected, if it has this rank. It may be negative.
  Timestamp Cutoff(int64_t rank, Timestamp now) const { return now - MaxAge(rank); }

  // The age limit of a column's newest version.
  Duration max_age() const { return steps_.front().max_age; }
  // From this rank on, all are treated alike. 0 if the rule does not count versions.
  int64_t counted_versions() const { return steps_.back().first_rank; }
  bool depends_on_time() const;

 private:
  static constexpr Duration kNotAtAll{0};

  struct Step {
    int64_t first_rank;
    Duration max_age;
  };

  static Duration MaxAge(const GcRule& rule, int64_t rank);

  Duration MaxAge(int64_t rank) const {
    auto step = steps_.rbegin();
    while (step->first_rank > rank) ++step;
    return step->max_age;
  }

  std::vector<Step> steps_;  // The first is for rank 0.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_MODEL_RETENTION_H_
