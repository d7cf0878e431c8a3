#include "cloud/server/memory_pool.h"

#include <algorithm>

#include "common/base/mutex.h"

namespace widetable::server {

bool MemoryPool::Reservation::GrowTo(size_t bytes, const std::stop_token& stop) {
  if (bytes <= bytes_) return true;
  const size_t extra = bytes - bytes_;
  const internal::MutexLock lock(pool_.mutex_);
  if (!place_) place_ = pool_.reservations_.insert(pool_.reservations_.end(), this);
  bool granted = pool_.MayGrow(*this, extra);
  if (!granted) {
    waiting_since_ = Clock::now();
    granted = pool_.changed_.wait(
        pool_.mutex_, stop,
        [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(pool_.mutex_) { return pool_.MayGrow(*this, extra); });
    waiting_since_.reset();
    pool_.changed_.notify_all();  // The next in line may fit too.
  }
  if (granted) {
    pool_.used_ += extra;
    bytes_ = bytes;
  }
  return granted;
}

void MemoryPool::Reservation::Release() {
  if (!place_) return;
  const internal::MutexLock lock(pool_.mutex_);
  pool_.reservations_.erase(*place_);
  place_.reset();
  pool_.used_ -= bytes_;
  bytes_ = 0;
  pool_.changed_.notify_all();
}

size_t MemoryPool::Reservation::bytes() const {
  const internal::MutexLock lock(pool_.mutex_);
  return bytes_;
}

std::optional<Clock::time_point> MemoryPool::Reservation::waiting_since() const {
  const internal::MutexLock lock(pool_.mutex_);
  return waiting_since_;
}

bool MemoryPool::HasWaiters() const {
  const internal::MutexLock lock(mutex_);
  return std::ranges::any_of(
      reservations_, [](const Reservation* each) { return each->waiting_since_.has_value(); });
}

bool MemoryPool::MayGrow(const Reservation& reservation, size_t extra) const {
  if (reservations_.front() == &reservation) return true;
  if (used_ + extra > capacity_) return false;
  const auto first = std::ranges::find_if(reservations_, [&](const Reservation* each) {
    return each == &reservation || each->waiting_since_.has_value();
  });
  return *first == &reservation;
}

}  // namespace widetable::server
