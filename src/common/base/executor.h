#ifndef WIDETABLE_COMMON_BASE_EXECUTOR_H_
#define WIDETABLE_COMMON_BASE_EXECUTOR_H_

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

namespace widetable::internal {

// Runs a database's background work.
//
// The engine never depends on it for progress: a call that must wait for a flush or a compaction
// does that work itself. So a test may run the workers whenever it likes, on its own thread, or
// never, and a seed then replays the same file operations.
class Executor {
 public:
  // Does one job if one is due, and says whether it did.
  using Worker = std::function<bool()>;

  virtual ~Executor() = default;

  // Calls each worker again and again while it finds work; after that, on Wake and now and then.
  virtual void Start(std::vector<Worker> workers) = 0;
  // Says that there may be work. Any thread may call it, at any time.
  virtual void Wake() = 0;
  // Waits for the calls in progress, and forgets the workers.
  virtual void Stop() = 0;
  // Holds up the calling thread, to let the workers catch up.
  virtual void Pause(std::chrono::microseconds duration) = 0;
};

// A thread for each worker, which looks for work at least once a second.
std::shared_ptr<Executor> NewThreadExecutor();

}  // namespace widetable::internal

#endif  // WIDETABLE_COMMON_BASE_EXECUTOR_H_
