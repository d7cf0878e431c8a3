#include "wal/timeline.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <utility>

#include "base/ids.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

Timeline::Timeline(std::function<Timestamp()> clock, Moment start)
    : clock_(std::move(clock)), published_(start.sequence), last_(start) {}

Moment Timeline::Begin() {
  const Timestamp now = clock_();
  const std::lock_guard lock(lock_);
  last_ = {After(last_.sequence), std::max(last_.time, now)};
  unpublished_.push_back(last_);
  return last_;
}

void Timeline::Abandon() {
  const std::lock_guard lock(lock_);
  unpublished_.pop_back();
  last_.sequence = Before(last_.sequence);
}

void Timeline::Publish(Sequence sequence) {
  const std::lock_guard lock(lock_);
  if (sequence <= published()) return;
  std::erase_if(unpublished_, [&](const Moment& commit) { return commit.sequence <= sequence; });
  published_.store(sequence, std::memory_order_release);
}

void Timeline::Withdraw(Sequence sequence) {
  const std::lock_guard lock(lock_);
  std::erase_if(unpublished_, [&](const Moment& commit) { return commit.sequence == sequence; });
}

Sequence Timeline::last() const {
  const std::lock_guard lock(lock_);
  return last_.sequence;
}

Moment Timeline::Now() {
  const Timestamp now = clock_();
  const std::lock_guard lock(lock_);
  last_.time = std::max(last_.time, now);
  return {published(), unpublished_.empty() ? last_.time : unpublished_.front().time};
}

Timestamp Timeline::floor() const {
  const std::lock_guard lock(lock_);
  return last_.time;
}

}  // namespace widetable::internal
