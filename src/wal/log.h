#ifndef WIDETABLE_WAL_LOG_H_
#define WIDETABLE_WAL_LOG_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/file_system.h"
#include "base/hash.h"
#include "base/ids.h"
#include "wal/timeline.h"

namespace widetable::internal {

// An empty file that a durable manifest already lists as a log.
struct LogFile {
  FileIdentity identity = {};
  std::unique_ptr<WritableFile> file = nullptr;
};

// Writes commits to a series of files, in order. Threads that wait at the same time share one write
// and one sync: the first of them does the work for all.
//
// After any error it writes nothing more, for nobody knows what the file then holds. Thread-safe.
class Log {
 public:
  // The commits through `last` are already durable. `on_synced` is told the last commit of each
  // sync before any thread that waits for it returns. It must not throw.
  Log(LogFile first, Sequence last, std::atomic<uint64_t>& bytes_written,
      std::function<void(Sequence)> on_synced = nullptr);

  // Later commits go to `next`.
  void Switch(LogFile next);

  // Queues the next commit. `record` is kRecordHeaderBytes of room and then the payload; it is left
  // with any contents. A commit that is not the next one is refused, because recovery would stop at
  // the gap and lose all that follows. If it fails or throws, nothing is queued.
  absl::Status Append(Moment commit, std::string& record, bool sync);

  // Makes failed() true, and takes back the commits from `sequence` on, which have not been
  // published. Those before it are still written. Nothing may be appended afterwards.
  void FailFrom(Sequence sequence);

  // Returns once the commits through `sequence` are written, and synced if one of them or this call
  // asks for it.
  absl::Status Await(Sequence sequence, bool sync);

  // Says that the commits through `sequence` are durable elsewhere, and closes their files.
  void Retire(Sequence sequence);

  // Finishes what is queued if it can, and closes the files. Returns the last commit for which
  // Await succeeds. Nothing may be appended afterwards.
  Sequence Finish();

  bool failed() const { return failed_.load(std::memory_order_relaxed); }

 private:
  struct Segment {
    LogFile log;
    Sequence last{};
    uint64_t size = 0;  // With what is queued.
    std::string queued;
    // The rest is the leader's.
    std::string writing;
    uint64_t written = 0;
    uint64_t synced = 0;
    uint64_t reserved = 0;
  };

  void Follow(std::unique_lock<std::mutex>& lock);
  void Gather(std::unique_lock<std::mutex>& lock);
  void Lead(std::unique_lock<std::mutex>& lock);
  absl::Status Write(Segment& segment, bool sync);

  std::atomic<uint64_t>& bytes_written_;
  const std::function<void(Sequence)> on_synced_;
  std::atomic<bool> failed_ = false;
  std::atomic<uint64_t> rounds_ = 0;  // How often a leader has finished.
  int small_syncs_ = 0;               // In a row. The leader's.

  std::mutex mutex_;
  std::condition_variable round_ended_;
  std::vector<std::shared_ptr<Segment>> segments_;  // Oldest first.
  absl::Status error_;
  bool leading_ = false;
  Sequence appended_;
  Sequence acknowledged_;
  Sequence durable_;
  Sequence sync_wanted_;
  Sequence first_failed_ = kLastSequence;
  size_t syncs_queued_ = 0;
  size_t syncs_expected_ = 0;  // The threads that took part in, or queued during, the last sync.
  std::chrono::steady_clock::duration last_sync_took_{0};
};

}  // namespace widetable::internal

#endif  // WIDETABLE_WAL_LOG_H_
