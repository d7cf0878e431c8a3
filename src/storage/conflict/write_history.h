#ifndef WIDETABLE_STORAGE_CONFLICT_WRITE_HISTORY_H_
#define WIDETABLE_STORAGE_CONFLICT_WRITE_HISTORY_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "common/base/cache.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/model/key_range.h"
#include "storage/clock/commit_clock.h"
#include "storage/conflict/key_set.h"

namespace widetable::internal {

// The keys and ranges that recent commits wrote, against which transactions check their reads.
//
// It is kept only while somebody watches, so that plain writes pay nothing otherwise. It has a
// limit. Beyond that it forgets the oldest writes, and the transactions that needed them abort.
//
// Only the holder of the commit lock may use it, except where a comment says otherwise.
class WriteHistory {
 public:
  // A claim on the history of all commits that had not been published when the claim began.
  class Watcher {
   public:
    Watcher() = default;
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;
    ~Watcher() { Stop(); }

    // Any thread may call it, with or without the commit lock.
    void Stop();

   private:
    friend class WriteHistory;

    WriteHistory* history_ = nullptr;
    // Under the history's spin lock.
    size_t position_ = 0;
    Sequence published_{};
    // Whether the history has forgotten a write that it needs. This also takes the commit lock.
    bool overtaken_ = false;
  };

  // A write that a reader has missed.
  struct Conflict {
    TableId table{};
    std::string_view key = {};  // The row, or the start of the range.
  };

  // Its memory counts against `cache`. The references must outlast it.
  WriteHistory(const CommitClock& clock, Cache& cache, size_t limit_bytes)
      : clock_(clock), cache_(cache), limit_bytes_(limit_bytes) {}
  WriteHistory(const WriteHistory&) = delete;
  WriteHistory& operator=(const WriteHistory&) = delete;
  ~WriteHistory();

  // The quick way to start watching, without the commit lock. False if Watch is needed.
  bool TryWatch(Watcher& watcher);
  // The history may lack the commits so far. The watcher must wait until they are published.
  void Watch(Watcher& watcher);

  // Whether commits must be added.
  bool recording() const { return recording_; }
  // Commits come in order. If memory runs out, these forget the history instead of failing.
  void Add(Sequence commit, TableId table, std::string_view key) noexcept;
  void Add(Sequence commit, TableId table, const KeyRange& range) noexcept;

  // Whether it has all the writes after `snapshot`, which was taken once `watcher` had begun.
  bool IsCompleteAfter(Sequence snapshot, const Watcher& watcher) const {
    return !watcher.overtaken_ && complete_after_ <= snapshot;
  }
  // A write to `keys` after `snapshot`, if it has one. The result lasts until the history changes.
  std::optional<Conflict> FindAfter(Sequence snapshot, const KeySet& keys) const;

  // Frees what no watcher needs, and stops recording if there is none.
  void Trim();

 private:
  // In a block, each write is its key or its two bounds, and then this. So a block can be read from
  // its newest write backwards.
  struct Trailer {
    Sequence commit;
    TableId table;
    uint16_t start_size;
    uint16_t end_size;  // 0 for a range without an end, and kSingleKey for a key.
  };
  struct Block {
    std::string writes = {};
    Sequence last{};
    bool reserved = false;  // Whether the cache has made way for it.
  };
  static constexpr uint16_t kSingleKey = UINT16_MAX;
  static constexpr size_t kBlockBytes = 16 << 10;

  void Enroll(Watcher& watcher) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock_);
  void Append(const Trailer& trailer, std::string_view start, std::string_view end) noexcept;
  void AddBlock();
  void ForgetThrough(Sequence commit);
  void Free(Sequence through);

  const CommitClock& clock_;
  Cache& cache_;
  const size_t limit_bytes_;
  std::deque<Block> blocks_;  // Oldest first.

  SpinLock lock_;
  std::vector<Watcher*> watchers_ ABSL_GUARDED_BY(lock_);
  // These two are changed with both locks held, so either is enough for reading them.
  bool recording_ = false;
  Sequence complete_after_{};
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CONFLICT_WRITE_HISTORY_H_
