#include "common/base/task_pool.h"

#include <utility>

#include "common/base/out_of_memory.h"

namespace widetable::internal {

TaskPool::Task::Task(TaskPool& pool, std::function<absl::Status()> work)
    : pool_(pool), work_(std::move(work)) {
  const MutexLock lock(pool_.mutex_);
  pool_.offered_.push_back(this);
}

TaskPool::Task::~Task() {
  if (!TakeBack()) AwaitHelper();
}

bool TaskPool::Task::TakeBack() {
  const MutexLock lock(pool_.mutex_);
  return std::erase(pool_.offered_, this) > 0;
}

absl::Status TaskPool::Task::Await() {
  if (TakeBack()) return work_();
  AwaitHelper();
  return result_;
}

void TaskPool::Task::AwaitHelper() {
  const MutexLock lock(pool_.mutex_);
  while (running_) pool_.ended_.Wait(pool_.mutex_);
}

bool TaskPool::Help() {
  const MutexLock lock(mutex_);
  if (offered_.empty()) return false;
  Task& task = *offered_.back();
  offered_.pop_back();
  task.running_ = true;
  {
    const MutexUnlock unlock(mutex_);
    task.result_ = CatchOutOfMemory(std::cref(task.work_));
  }
  task.running_ = false;
  ended_.NotifyAll();
  return true;
}

}  // namespace widetable::internal
