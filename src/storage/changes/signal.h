#ifndef WIDETABLE_STORAGE_CHANGES_SIGNAL_H_
#define WIDETABLE_STORAGE_CHANGES_SIGNAL_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <stop_token>

#include "absl/base/thread_annotations.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"

namespace widetable::internal {

// Wakes the readers of a database's change streams. A commit wakes only those of its own tables,
// and with no reader at all it takes no lock. Thread-safe.
class ChangeSignal {
  struct Channel {
    std::atomic<uint64_t> count = 0;
    int listeners = 0;
    std::condition_variable_any raised;
  };

 public:
  // One reader's interest in a table. The signal must outlast it.
  class Listener {
   public:
    Listener(ChangeSignal& signal, TableId table) : signal_(signal), table_(table) {
      const MutexLock lock(signal_.mutex_);
      channel_ = &signal_.channels_[table];
      ++channel_->listeners;
      ++signal_.listeners_;
    }
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener() {
      const MutexLock lock(signal_.mutex_);
      if (--channel_->listeners == 0) signal_.channels_.erase(table_);
      --signal_.listeners_;
    }

    // Call this before looking for records, so that no wake-up is missed.
    void Reset() { seen_ = channel_->count.load(); }
    // Returns once the table has been raised since Reset, at `deadline`, or on a stop request.
    void Wait(std::chrono::steady_clock::time_point deadline, const std::stop_token& stop) {
      const MutexLock lock(signal_.mutex_);
      channel_->raised.wait_until(signal_.mutex_, stop, deadline,
                                  [this] { return channel_->count != seen_; });
    }

   private:
    ChangeSignal& signal_;
    const TableId table_;
    Channel* channel_;
    uint64_t seen_ = 0;
  };

  void Raise(TableId table) {
    // This is a write, so that a new listener is either counted or sees the commit.
    if (listeners_.fetch_add(0) == 0) return;
    const MutexLock lock(mutex_);
    if (const auto found = channels_.find(table); found != channels_.end()) Raise(found->second);
  }

  void RaiseAll() {
    const MutexLock lock(mutex_);
    for (auto& [table, channel] : channels_) Raise(channel);
  }

 private:
  static void Raise(Channel& channel) {
    ++channel.count;
    channel.raised.notify_all();
  }

  std::atomic<int> listeners_ = 0;
  Mutex mutex_;
  std::map<TableId, Channel> channels_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CHANGES_SIGNAL_H_
