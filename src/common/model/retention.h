#ifndef WIDETABLE_COMMON_MODEL_RETENTION_H_
#define WIDETABLE_COMMON_MODEL_RETENTION_H_

#include <cstdint>
#include <vector>

#include "common/model/time.h"
#include "widetable/gc_rule.h"

namespace widetable::internal {

// The times against which a GC rule measures a version's age. In a read the two are equal.
//
// A compaction ranks a version (counts the newer versions) among its inputs only. A write that is
// newer than the inputs may have deleted some of those versions, so the ranks are known to be right
// only until the oldest such write. `ranked` is that time, and age limits that depend on rank are
// measured against it. The limit that applies to every rank is measured against `now`.
struct GcTime {
  Timestamp now;
  Timestamp ranked;

  static GcTime At(Timestamp time) { return {time, time}; }
};

// Finds out for how long the result of some reads stays true if nothing is written.
struct ExpiryWatch {
  // The earliest time at which a GC rule last keeps one of the cells that they have seen.
  Timestamp* valid_until = nullptr;
  // Older cells do not count.
  Timestamp oldest_needed = kFirstTime;
};

// A compiled GcRule. However deeply a rule nests, it reduces to one age limit for each rank, where
// a version's rank is the number of newer versions. The limit never rises with the rank, so the
// versions that a rule keeps are always the newest ones of a column.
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

  // The last time at which the rule keeps this version, assuming that its rank does not change.
  Timestamp Expiry(int64_t rank, Timestamp timestamp) const {
    return SaturatingAdd(timestamp, MaxAge(rank));
  }

  // At time `now`, a version of this rank is collected if its timestamp is below the result. The
  // result may be negative.
  Timestamp Cutoff(int64_t rank, Timestamp now) const { return now - MaxAge(rank); }

  // The age limit of a column's newest version.
  Duration max_age() const { return steps_.front().max_age; }
  // The rank from which all versions have the same age limit. 0 if the rule does not count
  // versions.
  int64_t counted_versions() const { return steps_.back().first_rank; }
  bool keeps_one_version() const { return MaxAge(1) == kNotAtAll; }
  bool depends_on_time() const;
  // Whether it keeps some version that `other` collects.
  bool KeepsMoreThan(const Retention& other) const;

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
