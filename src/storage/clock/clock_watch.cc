#include "storage/clock/clock_watch.h"

#include <algorithm>
#include <utility>

namespace widetable::internal {

ClockRecord ClockRecord::Trusting(Timestamp floor) {
  ClockRecord record{.trusted = floor, .last_reading = floor};
  // The times of past commits are unknown. So record one leap that ends shortly before `floor`,
  // which lets ResetClock correct the time if `floor` proves wrong.
  record.NoteCommit(kFirstTime, floor - kHold);
  return record;
}

void ClockRecord::NoteCommit(Timestamp previous, Timestamp time) {
  if (time <= SaturatingAdd(previous, kLeap)) return;
  gaps.push_back({previous, time});
  if (gaps.size() <= kMaxGaps) return;
  // Every idle spell makes a gap. A recent hour says more than a day of last year.
  gaps.erase(std::ranges::min_element(gaps, {}, [time](const Gap& gap) {
    return std::chrono::duration<double>(gap.to - gap.from) / (time - gap.from);
  }));
}

Timestamp ClockRecord::SkipGap(Timestamp time) const {
  // A gap from the beginning of time may stand for commits whose times are unknown.
  const auto gap = std::ranges::find_if(
      gaps, [time](const Gap& g) { return g.from != kFirstTime && g.from <= time && time < g.to; });
  return gap != gaps.end() ? gap->to : time;
}

void ClockRecord::AppendTo(std::string& out) const {
  AppendTime(out, trusted);
  AppendTime(out, last_reading);
  AppendVarint(out, held.count());
  AppendTime(out, doubted.value_or(kFirstTime));
  for (const Gap& gap : gaps) {
    AppendTime(out, gap.from);
    AppendTime(out, gap.to);
  }
}

ClockRecord ClockRecord::Read(ByteReader& in) {
  ClockRecord record{ReadTime(in), ReadTime(in), Duration(in.Varint(kHold.count()))};
  if (const Timestamp time = ReadTime(in); time != kFirstTime) record.doubted = time;
  while (!in.empty() && record.gaps.size() < kMaxGaps) {
    record.gaps.push_back({ReadTime(in), ReadTime(in)});
  }
  return record;
}

ClockWatch::ClockWatch(ClockRecord record, Timestamp clock, Duration steady)
    : record_(std::move(record)), steady_(steady), expected_(clock) {
  if (const std::optional<Timestamp> doubted = record_.doubted) {
    const bool held = clock - *doubted >= kHold;
    if (held) record_.trusted = std::max(record_.trusted, *doubted);
    if (held || clock < *doubted) record_.doubted.reset();
  }
  // A short gap since the last run counts as elapsed time, so that several brief runs can add up to
  // kHold.
  const Duration pause = clock - record_.last_reading;
  const bool leapt = std::chrono::abs(pause) > kLeap;
  if (leapt) record_.held = Duration::zero();
  if (pause > kUnusualPause) ++leaps_;
  Judge(clock, leapt ? Duration::zero() : std::max(pause, Duration::zero()));
}

void ClockWatch::Observe(Timestamp clock, Duration steady) {
  const Duration elapsed = steady - std::exchange(steady_, steady);
  const bool expected_was_behind = record_.trusted - expected_ > kLeap;
  expected_ = SaturatingAdd(expected_, elapsed);

  const Duration change = clock - record_.last_reading - elapsed;
  if (std::chrono::abs(change) > kLeap) {
    // The leap may have happened just now, so none of `elapsed` counts towards kHold. Judge adds
    // `elapsed`, which brings this to zero.
    record_.held = -elapsed;
    record_.doubted.reset();
    if (change > kLeap && clock - expected_ > kLeap) ++leaps_;
    // If the expected time was far behind the trusted time, the old clock was wrong. Then accept
    // the new reading as the expected time.
    if (expected_was_behind) expected_ = clock;
  }
  Judge(clock, elapsed);
}

void ClockWatch::Judge(Timestamp clock, Duration elapsed) {
  const bool stepped_back = record_.last_reading - clock > kLeap;
  record_.last_reading = clock;
  record_.held = std::min(record_.held + elapsed, kHold);
  const bool held = record_.held == kHold;
  if (held || std::chrono::abs(clock - expected_) <= kLeap) expected_ = clock;

  Timestamp& trusted = record_.trusted;
  trusted = std::max(trusted, std::min(SaturatingAdd(trusted, elapsed), expected_));
  if (held || (clock == expected_ && clock - trusted <= kLeap)) trusted = std::max(trusted, clock);
  if (clock <= trusted) {
    record_.doubted.reset();
  } else if (!record_.doubted) {
    record_.doubted = clock;
  }
  now_ = std::max({trusted, std::min(clock, expected_), stepped_back ? kFirstTime : now_});
}

}  // namespace widetable::internal
