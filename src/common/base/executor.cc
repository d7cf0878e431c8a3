#include "common/base/executor.h"

#include <condition_variable>
#include <cstdint>
#include <thread>
#include <utility>

#include "common/base/mutex.h"

namespace widetable::internal {
namespace {

class ThreadExecutor final : public Executor {
 public:
  ~ThreadExecutor() override { Stop(); }

  void Start(std::vector<Worker> workers) override {
    const MutexLock lock(mutex_);
    stopping_ = false;
    for (Worker& worker : workers) {
      threads_.emplace_back([this, work = std::move(worker)] { Run(work); });
    }
  }

  void Wake() override {
    const MutexLock lock(mutex_);
    ++wakes_;
    changed_.NotifyAll();
  }

  void Stop() override {
    MutexLock lock(mutex_);
    stopping_ = true;
    changed_.NotifyAll();
    std::vector<std::thread> threads = std::exchange(threads_, {});
    lock.Unlock();
    for (std::thread& thread : threads) thread.join();
  }

  void Pause(std::chrono::microseconds duration) override { std::this_thread::sleep_for(duration); }

 private:
  void Run(const Worker& work) {
    const MutexLock lock(mutex_);
    while (!stopping_) {
      const uint64_t wakes_seen = wakes_;
      {
        const MutexUnlock unlock(mutex_);
        if (work()) continue;
      }
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
      while (!stopping_ && wakes_ == wakes_seen && changed_.WaitUntil(mutex_, deadline)) {
      }
    }
  }

  Mutex mutex_;
  CondVar changed_;
  std::vector<std::thread> threads_ ABSL_GUARDED_BY(mutex_);
  uint64_t wakes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

std::shared_ptr<Executor> NewThreadExecutor() { return std::make_shared<ThreadExecutor>(); }

}  // namespace widetable::internal
