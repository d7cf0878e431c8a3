#ifndef WIDETABLE_STORAGE_CLOCK_CLOCK_WATCH_H_
#define WIDETABLE_STORAGE_CLOCK_CLOCK_WATCH_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/coding.h"
#include "common/model/time.h"

namespace widetable::internal {

// A change of the clock by more than this is a leap. A smaller one is believed at once: it can only
// remove cells that were about to expire anyway.
inline constexpr Duration kLeap = std::chrono::minutes(5);
// How long the clock must run on from a leap before the new time is trusted.
inline constexpr Duration kHold = std::chrono::minutes(65);
// A gap between two runs of a program is usually real, and not a clock error. Only a gap longer
// than this is reported as a leap.
inline constexpr Duration kUnusualPause = std::chrono::days(7);
// A smaller lag is not reported. It comes from ordinary jitter, or from more than one commit per
// microsecond.
inline constexpr Duration kNoticeablyBehind = std::chrono::seconds(1);

// What a database remembers of the system clock. The manifest stores it.
struct ClockRecord {
  // A stretch of time that the commits' times leapt over.
  struct Gap {
    Timestamp from;
    Timestamp to;
  };
  static constexpr size_t kMaxGaps = 32;

  // The real time is known to be at least this. Only cells that had expired by then may be removed
  // from disk.
  Timestamp trusted = kFirstTime;
  Timestamp last_reading = kFirstTime;
  // For how long the clock had run without a leap at that reading.
  Duration held{0};
  // The earliest reading that is not trusted yet, if there is one.
  std::optional<Timestamp> doubted = std::nullopt;
  // The gaps that are longest for their age, in order. ResetClock learns from them which
  // timestamps are wrong, and a change stream that it has had no commit in them.
  std::vector<Gap> gaps = {};

  // The record for a database that has none, and whose times up to `floor` were never checked.
  static ClockRecord Trusting(Timestamp floor);

  // Remembers the gap between the times of two successive commits, if it is a leap.
  void NoteCommit(Timestamp previous, Timestamp time);
  // Returns a time that no commit after `time` precedes.
  Timestamp SkipGap(Timestamp time) const;

  void AppendTo(std::string& out) const;
  static ClockRecord Read(ByteReader& in);
};

// Decides how far to believe the system clock, so that a wrong clock does no lasting harm.
//
// It keeps two times:
//   now()      Reads measure the ages of cells against it. It goes back if a leap proves wrong.
//   trusted()  Flushes and compactions measure ages against it. It never goes back, and is never
//              later than now().
//
// While the process runs, the steady clock says how much time has really passed. So a leap is
// ignored until it has lasted for kHold, and meanwhile both times advance as if it had not
// happened. At startup there is nothing to compare with: a clock that is a year ahead looks just
// like a database that was closed for a year. So now() follows the clock at once, and trusted()
// only when the clock has advanced by a further kHold, in this process or in a later one.
//
// For example, a database is closed on day 0, and opened for a second on each of days 10 and 11:
//
//   Start on day 10   now() is day 10, and trusted() is day 0. The reading is remembered.
//   Start on day 11   Day 10 has held, so trusted() is day 10. Day 11 is in doubt.
//
// Had the first clock been wrong, the second start would have shown an earlier day, and the reading
// would have been forgotten. Not thread-safe.
class ClockWatch {
 public:
  // `steady` is the reading of a clock that only counts the time that passes.
  ClockWatch(ClockRecord record, Timestamp clock, Duration steady);

  // Takes in a reading of both clocks.
  void Observe(Timestamp clock, Duration steady);

  // A cheaper Observe that needs only the system clock. It works only if the last reading was
  // trusted and `clock` is close to it. Otherwise it returns false, and the caller must use
  // Observe.
  bool Follow(Timestamp clock) {
    constexpr Duration kSoon = std::chrono::milliseconds(100);
    const Duration since = clock - record_.last_reading;
    if (record_.doubted || record_.trusted != now_ || std::chrono::abs(since) > kSoon ||
        now_ - record_.last_reading > kSoon) {
      return false;
    }
    now_ = record_.trusted = std::max(now_, clock);
    return true;
  }

  Timestamp now() const { return now_; }
  Timestamp trusted() const { return record_.trusted; }
  // The leaps forward that it has seen, the one at the start included.
  uint64_t leaps() const { return leaps_; }

  ClockRecord& record() { return record_; }
  const ClockRecord& record() const { return record_; }

 private:
  void Judge(Timestamp clock, Duration elapsed);

  ClockRecord record_;
  Duration steady_;
  // What the clock should show, going by the last reading that was believed.
  Timestamp expected_;
  Timestamp now_ = kFirstTime;
  uint64_t leaps_ = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CLOCK_CLOCK_WATCH_H_
