#ifndef WIDETABLE_COMMON_BASE_HUGE_PAGE_SUPPLY_H_
#define WIDETABLE_COMMON_BASE_HUGE_PAGE_SUPPLY_H_

#include <array>
#include <cstddef>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "common/base/executor.h"
#include "common/base/mutex.h"

namespace widetable::internal {

// Keeps a few huge pages ready for a cache or a memtable that is growing. The first touch of a page
// can take milliseconds, most of all in a virtual machine, so a background thread does that ahead
// of the reader or the writer. Thread-safe.
class HugePageSupply {
 public:
  static constexpr size_t kMostReady = 3;

  // `most_ready` may not be above kMostReady.
  explicit HugePageSupply(size_t most_ready = 0) : most_ready_(most_ready) {}
  HugePageSupply(const HugePageSupply&) = delete;
  HugePageSupply& operator=(const HugePageSupply&) = delete;
  ~HugePageSupply() { Stop(); }

  // From now on, `executor` is woken whenever Refill has work.
  void Start(std::shared_ptr<Executor> executor);
  // Frees the pages that are ready. Refill must not be running.
  void Stop();

  // Like AllocateHugePage.
  void* Take();
  // Prepares a page if one is wanted, and says whether it did.
  bool Refill();

 private:
  size_t Wanted() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t most_ready_;
  Mutex mutex_;
  std::shared_ptr<Executor> executor_ ABSL_GUARDED_BY(mutex_);
  std::array<void*, kMostReady> ready_ ABSL_GUARDED_BY(mutex_) = {};
  size_t ready_count_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t taken_ ABSL_GUARDED_BY(mutex_) = 0;
  bool refilling_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_HUGE_PAGE_SUPPLY_H_
