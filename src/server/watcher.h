#ifndef WIDETABLE_SERVER_WATCHER_H_
#define WIDETABLE_SERVER_WATCHER_H_

#include <functional>
#include <list>
#include <mutex>
#include <stop_token>
#include <thread>

namespace widetable::server {

// Turns a call's cancellation, which gRPC only tells when asked, into a stop request. A scan whose
// filter passes nothing sends nothing, and would otherwise never learn that its client has left.
class Watcher {
 public:
  // While it lives, the watcher's thread asks `cancelled` about ten times a second.
  class Watch {
   public:
    Watch(Watcher& watcher, std::function<bool()> cancelled);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    std::stop_token token() const { return source_.get_token(); }

   private:
    friend class Watcher;

    Watcher& watcher_;
    const std::function<bool()> cancelled_;
    std::stop_source source_;
    std::list<Watch*>::iterator place_;
  };

  Watcher();

 private:
  void Run(const std::stop_token& stop);

  std::mutex mutex_;
  std::list<Watch*> watches_;
  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace widetable::server

#endif  // WIDETABLE_SERVER_WATCHER_H_
