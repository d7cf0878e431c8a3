#ifndef WIDETABLE_STORAGE_CLOCK_COMMIT_CLOCK_H_
#define WIDETABLE_STORAGE_CLOCK_COMMIT_CLOCK_H_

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
  // The times by which it judges ages: see ClockWatch. With a right clock, both are the commit's.
  Timestamp now = kFirstTime;
  Timestamp trusted = kFirstTime;
  // Set if the true time may be well before the commit's time. It is what the system clock shows,
  // or after a leap that is in doubt, what it would have shown without that leap.
  std::optional<Timestamp> clock_behind = std::nullopt;
};

// The times of a read.
struct ReadTimes {
  // The commits that it sees, and the time by which it judges ages.
  Moment moment = {};
  // What had expired by this time may leave the disk. It is not after the moment's time.
  Timestamp trusted = kFirstTime;
  // No commit that it sees has a later time, and no other has an earlier one.
  Timestamp watermark = kFirstTime;
};

// How the system clock stands. All is zero for a clock of the user's own.
struct ClockStatus {
  Duration ahead{0};   // Of the time that is trusted.
  Duration behind{0};  // The last commit's time, or the trusted time.
  uint64_t leaps = 0;
};

// Gives commits their order and their times, and says which of them readers may see.
//
// Commit times never fall. With the system clock they always rise, at half speed while the clock is
// behind them, so that it catches up. No reader judges ages by a later time than does a commit that
// it cannot see yet, since that commit may have acted on a cell that would have expired by then.
// Thread-safe.
class CommitClock {
 public:
  // `start` is the last commit, and a time that no later one may precede. `record` is what the
  // database remembers of the system clock, if it was last written with that.
  CommitClock(TimeSource source, Moment start, std::optional<ClockRecord> record);

  // Starts the next commit. One thread at a time may be between Begin and logging that commit.
  Stamp Begin();
  // Says that the commit will be logged, makes its time later by `span`, and returns it.
  Moment Confirm(Duration span);
  // Takes back the last Begin.
  void Abandon();

  // Shows readers every commit through `sequence`.
  void Publish(Sequence sequence);
  // Says that a commit failed, so that it no longer holds time back.
  void Withdraw(Sequence sequence);

  Sequence published() const { return published_.load(std::memory_order_acquire); }
  // The last commit that was begun.
  Sequence last() const;

  // With the user's clock, this moves the floor up to it.
  ReadTimes Now();
  // What time it is, without a promise to anyone, and how much of that is trusted.
  ReadTimes Peek();

  // What a manifest stores: the time that no later commit may precede, and the clock's record.
  Timestamp floor() const;
  std::optional<ClockRecord> clock_record() const;

  bool uses_system_clock() const { return source_.steady_clock != nullptr; }
  ClockStatus CheckClock();

 private:
  // The clocks are read under the lock, so that the watch sees readings in order.
  void Observe() ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  ReadTimes TimesAt(Timestamp clock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  Timestamp NextCommitTime() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);

  const TimeSource source_;
  alignas(kCacheLineBytes) std::atomic<Sequence> published_;

  alignas(kCacheLineBytes) mutable SpinLock lock_;
  Moment last_ ABSL_GUARDED_BY(lock_);
  std::vector<Stamp> unpublished_
      ABSL_GUARDED_BY(lock_);  // Oldest first; at most one for each writing thread.
  // The rest is for the system clock.
  std::optional<ClockWatch> watch_ ABSL_GUARDED_BY(lock_);
  Timestamp time_before_last_ ABSL_GUARDED_BY(lock_);  // For Abandon, and for the gaps.
  Duration steady_ ABSL_GUARDED_BY(lock_){0};          // At the last observation.
  Duration steady_at_commit_ ABSL_GUARDED_BY(lock_){0};
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CLOCK_COMMIT_CLOCK_H_
