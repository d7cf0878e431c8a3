#ifndef WIDETABLE_WAL_TIMELINE_H_
#define WIDETABLE_WAL_TIMELINE_H_

#include <algorithm>
#include <atomic>
#include <functional>
#include <vector>

#include "base/ids.h"
#include "base/threads.h"
#include "model/time.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// A point in a database's history: the commits through `sequence`, with ages judged at `time`.
struct Moment {
  Sequence sequence{};
  Timestamp time = kFirstTime;
};

// Gives commits their order and their times, and says which of them readers may see.
//
// Time never runs backwards, and no reader is given a time later than that of a commit which it
// cannot see yet: that commit may have acted on a cell that would have expired by then.
// Thread-safe.
class Timeline {
 public:
  Timeline(std::function<Timestamp()> clock, Moment start);

  // Starts the next commit. One thread at a time may be between Begin and logging that commit.
  Moment Begin();
  // Takes back the last Begin.
  void Abandon();

  // Shows readers every commit through `sequence`.
  void Publish(Sequence sequence);
  // Says that a commit failed, so that it no longer holds time back.
  void Withdraw(Sequence sequence);

  Sequence published() const { return published_.load(std::memory_order_acquire); }
  // The last commit that was begun.
  Sequence last() const;

  // The moment for a read. It moves the floor up to the clock.
  Moment Now();
  // The latest time that was given out.
  Timestamp floor() const;
  // What time it is, without a promise to anyone.
  Timestamp Peek() const { return std::max(floor(), clock_()); }

 private:
  const std::function<Timestamp()> clock_;
  alignas(kCacheLineBytes) std::atomic<Sequence> published_;
  alignas(kCacheLineBytes) mutable SpinLock lock_;
  Moment last_;
  std::vector<Moment> unpublished_;  // Oldest first; at most one for each writing thread.
};

}  // namespace widetable::internal

#endif  // WIDETABLE_WAL_TIMELINE_H_
