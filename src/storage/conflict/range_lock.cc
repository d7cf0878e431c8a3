#include "storage/conflict/range_lock.h"

#include <algorithm>

namespace widetable::internal {

RangeLock::RangeLock(KeySet keys, SteadyTime age, std::optional<SteadyTime::duration> patience)
    : keys_(std::move(keys)), age_(age), patience_(patience) {
  keys_.Sort();
  Renew();
}

void RangeLock::Renew() {
  if (patience_) lapses_.store(std::chrono::steady_clock::now() + *patience_);
}

void RangeLock::End() {
  const MutexLock lock(mutex_);
  held_ = false;
  ended_.notify_all();
}

void RangeLock::Break() {
  if (thread_ == std::this_thread::get_id()) broken_by_holder_ = true;
  End();
}

SteadyTime RangeLock::Lapses() const {
  return patience_ && busy_ > 0 ? std::chrono::steady_clock::now() + *patience_ : lapses_.load();
}

bool RangeLock::Blocks(SteadyTime age) const {
  return held() && age_ < age && thread_ != std::this_thread::get_id() &&
         std::chrono::steady_clock::now() < Lapses();
}

void RangeLock::Await(SteadyTime deadline, const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  ended_.wait_until(mutex_, stop, std::min(deadline, Lapses()), [this] { return !held(); });
}

}  // namespace widetable::internal
