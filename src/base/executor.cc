#include "base/executor.h"

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>

namespace widetable::internal {
namespace {

class ThreadExecutor final : public Executor {
 public:
  ~ThreadExecutor() override { Stop(); }

  void Start(std::vector<Worker> workers) override {
    const std::lock_guard lock(mutex_);
    stopping_ = false;
    for (Worker& worker : workers) {
      threads_.emplace_back([this, work = std::move(worker)] { Run(work); });
    }
  }

  void Wake() override {
    const std::lock_guard lock(mutex_);
    ++wakes_;
    changed_.notify_all();
  }

  void Stop() override {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
    std::vector<std::thread> threads = std::exchange(threads_, {});
    lock.unlock();
    for (std::thread& thread : threads) thread.join();
  }

  void Pause(std::chrono::microseconds duration) override { std::this_thread::sleep_for(duration); }

 private:
  void Run(const Worker& work) {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      const uint64_t wakes_seen = wakes_;
      lock.unlock();
      const bool worked = work();
      lock.lock();
      if (worked) continue;
      changed_.wait_for(lock, std::chrono::seconds(1),
                        [&] { return stopping_ || wakes_ != wakes_seen; });
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::thread> threads_;
  uint64_t wakes_ = 0;
  bool stopping_ = false;
};

}  // namespace

std::shared_ptr<Executor> NewThreadExecutor() { return std::make_shared<ThreadExecutor>(); }

}  // namespace widetable::internal
