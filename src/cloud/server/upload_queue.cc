#include "cloud/server/upload_queue.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "common/base/mutex.h"

namespace widetable::server {

void UploadQueue::Turn::MarkReceived() {
  const internal::MutexLock lock(queue_.mutex_);
  lapses_at_ = Clock::time_point::max();
}

void UploadQueue::Turn::End() {
  {
    const internal::MutexLock lock(queue_.mutex_);
    queue_.started_.remove_if([this](const auto& turn) { return turn.get() == this; });
  }
  queue_.Advance();
}

void UploadQueue::Add(Start start) {
  {
    const internal::MutexLock lock(mutex_);
    waiting_.push_back(std::move(start));
  }
  Advance();
}

void UploadQueue::Advance() {
  constexpr std::chrono::milliseconds kLease(500);
  while (true) {
    internal::MutexLock lock(mutex_);
    if (waiting_.empty()) return;
    const auto now = Clock::now();
    const auto in_force = [now](const auto& turn) { return turn->lapses_at_ > now; };
    if (std::cmp_greater_equal(std::ranges::count_if(started_, in_force), turns_)) return;
    const std::shared_ptr<Turn> turn = started_.emplace_back(std::make_shared<Turn>(*this));
    turn->lapses_at_ = now + kLease;
    const Start start = std::move(waiting_.front());
    waiting_.pop_front();
    lock.Unlock();
    start(turn);
  }
}

}  // namespace widetable::server
