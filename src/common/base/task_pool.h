#ifndef WIDETABLE_COMMON_BASE_TASK_POOL_H_
#define WIDETABLE_COMMON_BASE_TASK_POOL_H_

#include <functional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "common/base/mutex.h"

namespace widetable::internal {

// Parts of a job that its owner offers to threads which would otherwise wait. The pool has no
// threads, and the owner does whatever nobody else has taken. Thread-safe.
class TaskPool {
 public:
  // Only the thread that made a task may call it.
  class Task {
   public:
    // Offers `work`, which must not wait for a lock that the helping thread may hold.
    Task(TaskPool& pool, std::function<absl::Status()> work);
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    // Takes the offer back, or waits for the thread that has taken it.
    ~Task();

    // Takes the offer back. False if another thread has taken it.
    bool TakeBack();
    // Returns the work's result. Does the work if nobody else has taken it. Call it at most once.
    absl::Status Await();

   private:
    friend class TaskPool;

    void AwaitHelper();

    TaskPool& pool_;
    const std::function<absl::Status()> work_;
    // These are guarded by the pool's mutex.
    bool running_ = false;
    absl::Status result_;
  };

  // Does the task that was offered last. False if there is none.
  bool Help();

 private:
  Mutex mutex_;
  CondVar ended_;
  std::vector<Task*> offered_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_TASK_POOL_H_
