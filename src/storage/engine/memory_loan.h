#ifndef WIDETABLE_STORAGE_ENGINE_MEMORY_LOAN_H_
#define WIDETABLE_STORAGE_ENGINE_MEMORY_LOAN_H_

#include <cstddef>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "common/base/arena.h"
#include "common/base/mutex.h"
#include "common/model/time.h"
#include "storage/sstable/file_store.h"

namespace widetable::internal {

// Lends the cache the part of the budget that the memtables are not using. Only a writer at full
// speed needs all of their share. They take it back before they grow into it, in a few large steps,
// because each step costs a pass over the cache. Thread-safe.
class MemoryLoan {
 public:
  // `share` is what the memtables of `pool` may take together. The other two must outlast this.
  MemoryLoan(size_t share, ChunkPool& pool, FileStore& store);
  MemoryLoan(const MemoryLoan&) = delete;
  MemoryLoan& operator=(const MemoryLoan&) = delete;
  ~MemoryLoan() { pool_.OnGrowth(nullptr); }

  // Call this now and then. Once no memtable has been freed for a while, it frees the pool's idle
  // memory and lends that again.
  void Review(Timestamp now);

 private:
  size_t AmountFor(size_t memtable_bytes) const;
  void Recall(size_t memtable_bytes);

  const size_t share_;
  ChunkPool& pool_;
  FileStore& store_;
  Mutex mutex_;
  size_t amount_ ABSL_GUARDED_BY(mutex_) = 0;
  // For Review.
  Timestamp reviewed_ ABSL_GUARDED_BY(mutex_) = kFirstTime;
  size_t returns_seen_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_ENGINE_MEMORY_LOAN_H_
