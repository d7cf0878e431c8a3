#ifndef WIDETABLE_STORAGE_CLOCK_COMMIT_CLOCK_H_
#define WIDETABLE_STORAGE_CLOCK_COMMIT_CLOCK_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/base/threads.h"
#include "common/model/moment.h"
#include "common/model/time.h"
#include "storage/clock/clock_watch.h"

namespace widetable::internal {

// Where a database's time comes from.
struct TimeSource {
  std::function<Timestamp()> clock = nullptr;
  // Counts the time that passes. If it is set, `clock` is the system's, and is checked against it.
  // If not, `clock` is the user's own, and is believed whatever it says.
  std::function<Duration()> steady_clock = nullptr;
};

// The system clock, and a steady clock that goes on while the machine sleeps.
TimeSource SystemTime();

// What a commit is given when it takes its place in the order.
struct Stamp {
  // Its sequence and its time, which cells without a timestamp take.
  Moment commit = {};
  // The times against which the commit measures the ages of cells: see ClockWatch. If the clock is
  // right, both equal the commit's time.
  Timestamp now = kFirstTime;
  Timestamp trusted = kFirstTime;
  // Set if the true time may be well before the commit's time. It is what the system clock shows,
  // or after a leap that is in doubt, what it would have shown without that leap.
  std::optional<Timestamp> clock_behind = std::nullopt;
};

// A time that divides the commits that a read sees from the others.
struct Watermark {
  // The commits that it sees are at or before this time. If the clock is right, all others are at
  // or after it.
  Timestamp time = kFirstTime;
  // All others are after this time even if the system clock proves to be ahead.
  Timestamp certain = kFirstTime;
};

// The times of a read.
struct ReadTimes {
  // The commits that it sees, and the time by which it judges ages.
  Moment moment = {};
  // What had expired by this time may leave the disk. It is not after the moment's time.
  Timestamp trusted = kFirstTime;
  Watermark watermark = {};
};

// How the system clock stands. All is zero for a clock of the user's own.
struct ClockStatus {
  Duration ahead{0};  // How far the clock is ahead of the trusted time.
  // How far the clock is behind the last commit's time or the trusted time, whichever is later.
  Duration behind{0};
  uint64_t leaps = 0;
};

// How far another cluster's commits may be ahead of this one's clock.
inline constexpr Duration kGreatestSkew = std::chrono::minutes(1);

// How replication constrains the times of commits.
enum class Pace : uint8_t {
  kFree,
  kRising,  // No two commits share a time, so a time can name a commit.
  // The clock is not read. Time stands still, except where a commit asks for a later one.
  kFollowing,
};

// Assigns commits their sequences and times, and tracks which commits readers may see.
//
// Commit times never decrease. With the system clock they strictly increase, at half speed while
// the clock is behind them, so that the clock catches up.
//
// An unpublished commit may have acted on a cell that is about to expire. So a read never measures
// ages against a later time than the oldest unpublished commit does. Thread-safe.
class CommitClock {
 public:
  // `start` is the last commit, and a time that no later one may precede. `record` is what the
  // database remembers of the system clock, if it was last written with that.
  CommitClock(TimeSource source, Moment start, std::optional<ClockRecord> record);

  // Starts the next commit. One thread at a time may be between Begin and logging that commit.
  // Its time is not before `least`.
  Stamp Begin(Timestamp least = kFirstTime);
  // For the holder of the commit lock.
  void SetPace(Pace pace);
  // Says that the commit will be logged, makes its time later by `span`, and returns it.
  // If it is the first of several `commits` that share that time, this returns the last.
  // `first_cell` is for a commit whose cells took their times earlier, from PeekCommitTime.
  Moment Confirm(Duration span, uint64_t commits = 1, Timestamp first_cell = kLastTime);
  // The time that a commit would get now.
  Timestamp PeekCommitTime();
  // Takes back the last Begin.
  void Abandon();

  // Shows readers every commit through `sequence`.
  void Publish(Sequence sequence);
  // Forgets a failed commit, so that it no longer limits the time of reads.
  void Withdraw(Sequence sequence);

  Sequence published() const { return published_.load(std::memory_order_acquire); }
  // The last commit that was begun.
  Sequence last() const;

  // The times for a read. With a user's clock, this also raises floor() to the current time, so
  // that no later commit gets an earlier one.
  ReadTimes Now();
  // Like Now, but does not raise floor() and ignores unpublished commits. So the result is not
  // suitable for a consistent read.
  ReadTimes Peek();

  // What a manifest stores: the time that no later commit may precede, and the clock's record.
  Timestamp floor() const;
  std::optional<ClockRecord> clock_record() const;

  // What the clock shows, without any check.
  Timestamp ReadClock() const { return source_.clock(); }
  bool uses_system_clock() const { return source_.steady_clock != nullptr; }
  ClockStatus CheckClock();

 private:
  // The clocks are read under the lock, so that the watch sees readings in order.
  void Observe() ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  void StartWatch(std::optional<ClockRecord> record) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  // The database's time when there is no watch.
  Timestamp UncheckedTime(Timestamp clock) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_) {
    return pace_ == Pace::kFollowing ? last_.time : std::max(last_.time, clock);
  }
  ReadTimes TimesAt(Timestamp clock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  Timestamp NextCommitTime() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);

  const TimeSource source_;
  alignas(kCacheLineBytes) std::atomic<Sequence> published_;

  alignas(kCacheLineBytes) mutable SpinLock lock_;
  Moment last_ ABSL_GUARDED_BY(lock_);
  // Oldest first; at most one for each writing thread.
  std::vector<Stamp> unpublished_ ABSL_GUARDED_BY(lock_);
  Pace pace_ ABSL_GUARDED_BY(lock_) = Pace::kFree;
  // The rest is for the system clock, while it is read.
  std::optional<ClockWatch> watch_ ABSL_GUARDED_BY(lock_);
  Timestamp time_before_last_ ABSL_GUARDED_BY(lock_);  // For Abandon, and for the gaps.
  Duration steady_ ABSL_GUARDED_BY(lock_){0};          // At the last observation.
  Duration steady_at_commit_ ABSL_GUARDED_BY(lock_){0};
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CLOCK_COMMIT_CLOCK_H_
