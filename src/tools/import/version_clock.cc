#include "tools/import/version_clock.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace widetable::internal {
namespace {

constexpr std::chrono::milliseconds kVersionStep{1};
constexpr std::chrono::microseconds kMaxLead = std::chrono::seconds(1);

}  // namespace

Timestamp VersionClock::Next(const std::string& key) {
  now_ = std::max<Timestamp>(now_, std::chrono::floor<std::chrono::milliseconds>(Now()));
  if (recent_.size() >= prune_at_) {
    std::erase_if(recent_, [this](const auto& entry) { return entry.second < now_; });
    prune_at_ = std::max(kMinKeysKept, 2 * recent_.size());
  }
  Timestamp& time = recent_[key];
  time = std::max<Timestamp>(now_, time + kVersionStep);
  latest_ = std::max(latest_, time);
  if (time - now_ > kMaxLead) std::this_thread::sleep_for(kVersionStep);
  return time;
}

void VersionClock::AwaitLatest() const {
  // The wait is bounded, in case the system clock has gone back.
  std::this_thread::sleep_for(std::min(latest_ - Now(), kMaxLead) + kVersionStep);
}

}  // namespace widetable::internal
