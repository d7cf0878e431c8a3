#include "storage/clock/commit_clock.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "common/base/assert.h"
#include "common/base/mutex.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

TimeSource SystemTime() {
  return {.clock = Now, .steady_clock = [] {
            timespec time = {};
            clock_gettime(CLOCK_BOOTTIME, &time);
            return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1000);
          }};
}

CommitClock::CommitClock(TimeSource source, Moment start, std::optional<ClockRecord> record)
    : source_(std::move(source)),
      published_(start.sequence),
      last_(start),
      time_before_last_(start.time) {
  const MutexLock lock(lock_);
  StartWatch(std::move(record));
}

void CommitClock::SetPace(Pace pace) {
  const MutexLock lock(lock_);
  pace_ = pace;
  if (pace == Pace::kFollowing) {
    watch_.reset();
  } else if (!watch_) {
    StartWatch(std::nullopt);
  }
}

void CommitClock::StartWatch(std::optional<ClockRecord> record) {
  if (source_.steady_clock == nullptr) return;
  const Timestamp clock = std::max(source_.clock(), kFirstTime);
  steady_ = source_.steady_clock();
  // While the clock is behind, commit times advance at half speed. Starting 2 ms back puts the
  // first commit at least 1 ms after the last, so it is newer even in a table with millisecond
  // granularity.
  steady_at_commit_ = steady_ - std::chrono::milliseconds(2);
  if (!record) {
    // A new database has no past to compare the clock with.
    record = last_.sequence == Sequence{} ? ClockRecord{clock, clock}
                                          : ClockRecord::Trusting(last_.time);
  }
  watch_.emplace(*std::move(record), clock, steady_);
}

Stamp CommitClock::Begin(Timestamp least) {
  const Timestamp reading = source_.clock();
  const MutexLock lock(lock_);
  if (pace_ == Pace::kRising) least = std::max(least, SaturatingAdd(last_.time, kTick));
  Stamp stamp{{After(last_.sequence), std::max(UncheckedTime(reading), least)}};
  stamp.now = stamp.trusted = stamp.commit.time;
  if (watch_) {
    // The steady clock is needed only if the system clock is in doubt or behind the last commit.
    const bool followed = reading > last_.time && watch_->Follow(reading);
    if (!followed) Observe();
    stamp = {{stamp.commit.sequence, std::max(NextCommitTime(), least)},
             watch_->now(),
             watch_->trusted()};
    steady_at_commit_ = steady_;
    if (followed)
      steady_at_commit_ += std::max(reading - watch_->record().last_reading, Duration::zero());
    const Timestamp clock = std::min(watch_->record().last_reading, watch_->now());
    // A peer whose clock is ahead takes the commits' times along, and that is no fault of this
    // clock.
    if (stamp.commit.time - clock > (pace_ == Pace::kRising ? kGreatestSkew : kNoticeablyBehind))
      stamp.clock_behind = clock;
  }
  WT_ASSERT(stamp.commit.time >= last_.time && stamp.trusted <= stamp.now);
  unpublished_.push_back(stamp);
  time_before_last_ = last_.time;
  last_ = stamp.commit;
  return stamp;
}

// A commit takes the clock's time even after a leap that is in doubt. If the leap is true, any
// other time would make its cells expire early; if it is not, ResetClock can still move them back.
Timestamp CommitClock::NextCommitTime() const {
  const Timestamp time = std::max(watch_->record().last_reading, watch_->now());
  if (time > last_.time) return time;
  if (last_.time - time < std::chrono::milliseconds(1) && time == watch_->record().last_reading) {
    return SaturatingAdd(last_.time, kTick);
  }
  return SaturatingAdd(last_.time, std::max(kTick, (steady_ - steady_at_commit_) / 2));
}

Moment CommitClock::Confirm(Duration span, uint64_t commits, Timestamp first_cell) {
  const MutexLock lock(lock_);
  if (watch_) {
    const Timestamp first = std::max(time_before_last_, std::min(first_cell, last_.time));
    watch_->record().NoteCommit(time_before_last_, first);
    watch_->record().NoteCommit(first, last_.time);
  }
  // A read may have raised last_.time since Begin, but the batch was built for the stamp's time.
  Timestamp& time = unpublished_.back().commit.time;
  time = SaturatingAdd(time, span);
  last_ = {Sequence{Number(last_.sequence) + commits - 1}, std::max(last_.time, time)};
  return {last_.sequence, time};
}

Timestamp CommitClock::PeekCommitTime() {
  const Timestamp clock = source_.clock();
  const MutexLock lock(lock_);
  if (!watch_) return UncheckedTime(clock);
  if (!watch_->Follow(clock)) Observe();
  return std::max({clock, watch_->now(), SaturatingAdd(last_.time, kTick)});
}

void CommitClock::Abandon() {
  const MutexLock lock(lock_);
  WT_ASSERT(!unpublished_.empty() && unpublished_.back().commit.sequence == last_.sequence);
  unpublished_.pop_back();
  last_.sequence = Before(last_.sequence);
  if (watch_) last_.time = time_before_last_;
}

void CommitClock::Publish(Sequence sequence) {
  const MutexLock lock(lock_);
  WT_ASSERT(sequence <= last_.sequence);
  if (sequence <= published()) return;
  std::erase_if(unpublished_,
                [&](const Stamp& stamp) { return stamp.commit.sequence <= sequence; });
  published_.store(sequence, std::memory_order_release);
}

void CommitClock::Withdraw(Sequence sequence) {
  const MutexLock lock(lock_);
  std::erase_if(unpublished_,
                [&](const Stamp& stamp) { return stamp.commit.sequence == sequence; });
}

Sequence CommitClock::last() const {
  const MutexLock lock(lock_);
  return last_.sequence;
}

ReadTimes CommitClock::Now() {
  const Timestamp clock = source_.clock();
  const MutexLock lock(lock_);
  ReadTimes times = TimesAt(clock);
  if (!watch_) last_.time = times.moment.time;
  if (!unpublished_.empty()) {
    const Stamp& oldest = unpublished_.front();
    times.moment.time = std::min(times.moment.time, oldest.now);
    times.trusted = std::min(times.trusted, oldest.trusted);
    // The commit may yet be abandoned, so its time is no more certain than the clock.
    times.watermark = {oldest.commit.time, std::max(oldest.trusted - kTick, kFirstTime)};
  }
  return times;
}

ReadTimes CommitClock::Peek() {
  const Timestamp clock = source_.clock();
  const MutexLock lock(lock_);
  return TimesAt(clock);
}

ReadTimes CommitClock::TimesAt(Timestamp clock) {
  if (!watch_) {
    const Timestamp now = UncheckedTime(clock);
    return {{published(), now}, now, {now, now}};
  }
  if (!watch_->Follow(clock)) Observe();
  return {{published(), watch_->now()},
          watch_->trusted(),
          {std::max(watch_->now(), last_.time), std::max(watch_->trusted() - kTick, last_.time)}};
}

void CommitClock::Observe() {
  steady_ = source_.steady_clock();
  watch_->Observe(std::max(source_.clock(), kFirstTime), steady_);
}

Timestamp CommitClock::floor() const {
  const MutexLock lock(lock_);
  return watch_ ? std::max(last_.time, watch_->trusted()) : last_.time;
}

std::optional<ClockRecord> CommitClock::clock_record() const {
  const MutexLock lock(lock_);
  return watch_ ? std::optional(watch_->record()) : std::nullopt;
}

ClockStatus CommitClock::CheckClock() {
  const MutexLock lock(lock_);
  if (!watch_) return {};
  Observe();
  const Timestamp clock = watch_->record().last_reading;
  const Duration behind = std::max(last_.time, watch_->trusted()) - clock;
  return {.ahead = std::max(clock - watch_->trusted(), Duration::zero()),
          .behind = behind > kNoticeablyBehind ? behind : Duration::zero(),
          .leaps = watch_->leaps()};
}

}  // namespace widetable::internal
