#include "server/watcher.h"

#include <chrono>
#include <condition_variable>
#include <utility>

namespace widetable::server {

Watcher::Watch::Watch(Watcher& watcher, std::function<bool()> cancelled)
    : watcher_(watcher), cancelled_(std::move(cancelled)) {
  const std::lock_guard lock(watcher_.mutex_);
  place_ = watcher_.watches_.insert(watcher_.watches_.end(), this);
}

Watcher::Watch::~Watch() {
  const std::lock_guard lock(watcher_.mutex_);
  watcher_.watches_.erase(place_);
}

Watcher::Watcher() : thread_([this](const std::stop_token& stop) { Run(stop); }) {}

// It ticks even when idle, because waking it would slow every point read.
void Watcher::Run(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kTick(100);
  std::condition_variable_any sleep;
  std::unique_lock lock(mutex_);
  while (!sleep.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) {
    for (Watch* watch : watches_) {
      if (watch->cancelled_()) watch->source_.request_stop();
    }
  }
}

}  // namespace widetable::server
