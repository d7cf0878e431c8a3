#include "index/turn.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace widetable::internal {
namespace {

struct Queue {
  std::mutex mutex;
  std::condition_variable_any shortened;
  std::list<std::string> places;  // An index's first has the turn.
};

// Never destroyed, since an Indexer may be running when the program exits.
Queue& TheQueue() {
  static auto* const queue = new Queue;
  return *queue;
}

}  // namespace

Turn::Turn(std::string index) {
  Queue& queue = TheQueue();
  const std::lock_guard lock(queue.mutex);
  place_ = queue.places.insert(queue.places.end(), std::move(index));
}

Turn::~Turn() {
  Queue& queue = TheQueue();
  const std::lock_guard lock(queue.mutex);
  queue.places.erase(place_);
  queue.shortened.notify_all();
}

bool Turn::Wait(std::chrono::steady_clock::time_point deadline, const std::stop_token& stop) const {
  Queue& queue = TheQueue();
  std::unique_lock lock(queue.mutex);
  return queue.shortened.wait_until(
      lock, stop, deadline, [&] { return std::ranges::find(queue.places, *place_) == place_; });
}

}  // namespace widetable::internal
