#ifndef WIDETABLE_CLOUD_SERVER_UPLOAD_QUEUE_H_
#define WIDETABLE_CLOUD_SERVER_UPLOAD_QUEUE_H_

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <memory>

#include "cloud/server/clock.h"
#include "common/base/mutex.h"

namespace widetable::server {

// Lets only a few requests arrive at once. gRPC tells the size of a request only when it has all of
// it, so this is what bounds the memory of those that are on their way. The rest wait in their
// clients, held back by flow control. Thread-safe.
class UploadQueue {
 public:
  // The right to receive one request, and to hold it until its memory has been reserved.
  class Turn {
   public:
    explicit Turn(UploadQueue& queue) : queue_(queue) {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    // The request has arrived, so the turn does not lapse.
    void MarkReceived();
    // Passes the turn on. It must be called once.
    void End();

   private:
    friend class UploadQueue;

    UploadQueue& queue_;
    Clock::time_point lapses_at_;
  };
  using Start = std::function<void(std::shared_ptr<Turn>)>;

  explicit UploadQueue(size_t turns) : turns_(turns) {}

  // Calls `start`, which must not block, as soon as there is a turn.
  void Add(Start start);

  // A turn lapses if its request is slow to arrive, so that a slow client does not hold up the
  // others. Call this now and then to pass such turns on.
  void Advance();

 private:
  const size_t turns_;
  internal::Mutex mutex_;  // Also guards the turns.
  std::deque<Start> waiting_ ABSL_GUARDED_BY(mutex_);
  std::list<std::shared_ptr<Turn>> started_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::server

#endif  // WIDETABLE_CLOUD_SERVER_UPLOAD_QUEUE_H_
