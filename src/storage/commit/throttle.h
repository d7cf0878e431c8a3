#ifndef WIDETABLE_STORAGE_COMMIT_THROTTLE_H_
#define WIDETABLE_STORAGE_COMMIT_THROTTLE_H_

#include <cstddef>

#include "common/base/executor.h"
#include "common/base/task_pool.h"
#include "common/model/time.h"
#include "storage/compaction/compactor.h"
#include "storage/metrics/monitor.h"
#include "storage/version/view.h"

namespace widetable::internal {

// Slows writers a little at a time as flushes and compactions fall behind, so that they never have
// to stop for long. Thread-safe.
class Throttle {
 public:
  struct Delay {
    Duration pause{0};
    // Whether the writer should compact instead of pausing, if nobody else is compacting.
    bool compact = false;
  };

  // The references must outlast it.
  Throttle(size_t memtable_capacity, Compactor& compactor, Executor& executor, Monitor& monitor,
           TaskPool& tasks)
      : memtable_capacity_(memtable_capacity),
        compactor_(compactor),
        executor_(executor),
        monitor_(monitor),
        tasks_(tasks) {}

  // For a writer that has filled the view's memtable from `before` to `after`.
  Delay DelayFor(const View& view, size_t before, size_t after) const;
  // The writer calls this once it holds no lock. If it can help with background work, it does that
  // instead of pausing.
  void Serve(Delay delay);

 private:
  const size_t memtable_capacity_;
  Compactor& compactor_;
  Executor& executor_;
  Monitor& monitor_;
  TaskPool& tasks_;
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_COMMIT_THROTTLE_H_
