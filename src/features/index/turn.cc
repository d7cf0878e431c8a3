#include "features/index/turn.h"

#include <algorithm>
#include <condition_variable>
#include <utility>

#include "common/base/mutex.h"

namespace widetable::internal {
namespace {

struct Queue {
  Mutex mutex;
  std::condition_variable_any shortened;
  // The first element with an index's name holds that index's turn.
  std::list<std::string> places ABSL_GUARDED_BY(mutex);
};

// Never destroyed, since an Indexer may be running when the program exits.
Queue& TheQueue() {
  static auto* const queue = new Queue;
  return *queue;
}

}  // namespace

Turn::Turn(std::string index) {
  Queue& queue = TheQueue();
  const MutexLock lock(queue.mutex);
  place_ = queue.places.insert(queue.places.end(), std::move(index));
}

Turn::~Turn() {
  Queue& queue = TheQueue();
  const MutexLock lock(queue.mutex);
  queue.places.erase(place_);
  queue.shortened.notify_all();
}

bool Turn::Wait(std::chrono::steady_clock::time_point deadline, const std::stop_token& stop) const {
  Queue& queue = TheQueue();
  const MutexLock lock(queue.mutex);
  return queue.shortened.wait_until(queue.mutex, stop, deadline,
                                    [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(queue.mutex) {
                                      return std::ranges::find(queue.places, *place_) == place_;
                                    });
}

}  // namespace widetable::internal
