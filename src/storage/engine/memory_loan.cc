#include "storage/engine/memory_loan.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace widetable::internal {

MemoryLoan::MemoryLoan(size_t share, ChunkPool& pool, FileStore& store)
    : share_(share), pool_(pool), store_(store), amount_(AmountFor(pool.bytes_held())) {
  store_.SetCacheLoan(amount_);
  pool_.OnGrowth([this](size_t bytes) { Recall(bytes); });
}

void MemoryLoan::Review(Timestamp now) {
  constexpr Duration kQuiet = std::chrono::minutes(1);
  const MutexLock lock(mutex_);
  if (std::chrono::abs(now - reviewed_) < kQuiet) return;
  reviewed_ = now;
  if (const size_t returns = pool_.returns(); std::exchange(returns_seen_, returns) != returns)
    return;
  pool_.FreeIdle();
  amount_ = std::max(amount_, AmountFor(pool_.bytes_held()));
  store_.SetCacheLoan(amount_);
}

// Leaves the memtables some room to grow.
size_t MemoryLoan::AmountFor(size_t memtable_bytes) const {
  return share_ - std::min(share_, memtable_bytes + share_ / 8);
}

void MemoryLoan::Recall(size_t memtable_bytes) {
  const MutexLock lock(mutex_);
  if (amount_ == 0 || memtable_bytes + amount_ <= share_) return;
  amount_ = AmountFor(memtable_bytes);
  store_.SetCacheLoan(amount_);
}

}  // namespace widetable::internal
