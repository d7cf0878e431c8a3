#ifndef WIDETABLE_STORAGE_COMMIT_CONFLICTS_H_
#define WIDETABLE_STORAGE_COMMIT_CONFLICTS_H_

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/cache.h"
#include "common/base/ids.h"
#include "common/model/key_range.h"
#include "storage/clock/commit_clock.h"
#include "storage/conflict/range_lock.h"
#include "storage/conflict/write_history.h"

namespace widetable::internal {

// What commits owe to open transactions: a history of their writes, and respect for range locks.
// It is for the holder of the commit lock. `own` is the committing writer's lock, or null.
class Conflicts {
 public:
  // The arguments are those of the WriteHistory.
  Conflicts(const CommitClock& clock, Cache& cache, size_t history_bytes)
      : history_(clock, cache, history_bytes) {}

  WriteHistory& history() { return history_; }
  // If so, a commit may skip FindBlocker and Record.
  bool idle() const { return !history_.recording() && locks_.empty(); }
  bool has_locks() const { return !locks_.empty(); }

  void AddLock(std::shared_ptr<RangeLock> lock) { locks_.push_back(std::move(lock)); }
  void BreakAllLocks();

  // A lock for which a writer of this age must wait before it commits `payload`, or null.
  std::shared_ptr<RangeLock> FindBlocker(std::string_view payload, SteadyTime age,
                                         const RangeLock* own);
  // These add a commit's writes to the history, and break the locks on them.
  void Record(Sequence commit, std::string_view payload, const RangeLock* own) noexcept;
  void Record(Sequence commit, TableId table, const KeyRange& range, const RangeLock* own) noexcept;

  // Frees what no transaction needs any more.
  void Trim();

 private:
  void ForgetEndedLocks();

  WriteHistory history_;
  std::vector<std::shared_ptr<RangeLock>> locks_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_CONFLICTS_H_
