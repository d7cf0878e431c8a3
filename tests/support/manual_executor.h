#ifndef WIDETABLE_TESTS_SUPPORT_MANUAL_EXECUTOR_H_
#define WIDETABLE_TESTS_SUPPORT_MANUAL_EXECUTOR_H_

#include <chrono>
#include <cstddef>
#include <utility>
#include <vector>

#include "common/base/executor.h"

namespace widetable::test {

// Runs background work only when the test says, on the test's thread, and never sleeps.
class ManualExecutor : public internal::Executor {
 public:
  void Start(std::vector<Worker> workers) override { workers_ = std::move(workers); }
  void Wake() override {}
  void Stop() override { workers_.clear(); }
  void Pause(std::chrono::microseconds /*duration*/) override {}

  // Does one job, offering the workers the chance in turn from number `first` (any number will do).
  // False if none had work.
  bool Step(std::size_t first = 0) {
    for (std::size_t i = 0; i < workers_.size(); ++i) {
      if (workers_[(first + i) % workers_.size()]()) return true;
    }
    return false;
  }

  void RunUntilIdle() {
    while (Step()) {
    }
  }

 private:
  std::vector<Worker> workers_;
};

}  // namespace widetable::test

#endif  // WIDETABLE_TESTS_SUPPORT_MANUAL_EXECUTOR_H_
