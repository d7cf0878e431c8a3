#ifndef WIDETABLE_STORAGE_WAL_WAL_WRITER_H_
#define WIDETABLE_STORAGE_WAL_WAL_WRITER_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/base/status.h"
#include "common/model/moment.h"
#include "storage/file/file_system.h"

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
class WalWriter {
 public:
  // The commits through `last` are already durable. `on_synced` is told the last commit of each
  // sync before any thread that waits for it returns. It must not throw.
  WalWriter(LogFile first, Sequence last, std::atomic<uint64_t>& bytes_written,
            std::function<void(Sequence)> on_synced = nullptr);

  // Later commits go to `next`.
  void Switch(LogFile next);

  // Queues the next commit. `record` is kRecordHeaderBytes of room and then the payload; its
  // contents are unspecified afterwards. A commit that is not the next one is refused, because
  // recovery would stop at the gap and lose all that follows. If it fails or throws, nothing is
  // queued.
  absl::Status Append(Moment commit, std::string& record, bool sync);

  // Makes failed() true, and takes back the commits from `sequence` on, which have not been
  // published. Those before it are still written. Nothing may be appended afterwards.
  void FailFrom(Sequence sequence);

  // Asks for a sync of the commits so far, so that Finish will do it if it comes before Await.
  void WantSync();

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
    bool due = false;  // The leader is writing it without the mutex, so it must not be removed.
    // The remaining fields are used only by the leader, the thread that writes for the whole group.
    std::string writing;
    uint64_t written = 0;
    uint64_t synced = 0;
    uint64_t reserved = 0;
  };

  void CloseRetired() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Follow() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Gather() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Lead() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // These run without the mutex, on the leader's thread.
  absl::Status WriteAll(std::span<Segment* const> segments, Sequence through, bool sync);
  absl::Status Write(Segment& segment, bool sync);

  std::atomic<uint64_t>& bytes_written_;
  const std::function<void(Sequence)> on_synced_;
  std::atomic<bool> failed_ = false;
  std::atomic<uint64_t> rounds_ = 0;  // How often a leader has finished.
  int small_syncs_ = 0;  // The number of consecutive small syncs. Used only by the leader.
  // Made in advance, since Finish may not fail.
  const absl::Status closed_status_ = DatabaseClosed();

  Mutex mutex_;
  CondVar round_ended_;
  int sleepers_ ABSL_GUARDED_BY(mutex_) = 0;  // The threads that wait for round_ended_.
  std::vector<std::unique_ptr<Segment>> segments_ ABSL_GUARDED_BY(mutex_);  // Oldest first.
  Sequence retired_ ABSL_GUARDED_BY(mutex_){};
  absl::Status error_ ABSL_GUARDED_BY(mutex_);
  bool leading_ ABSL_GUARDED_BY(mutex_) = false;
  Sequence appended_ ABSL_GUARDED_BY(mutex_);
  Sequence acknowledged_ ABSL_GUARDED_BY(mutex_);
  Sequence durable_ ABSL_GUARDED_BY(mutex_);
  Sequence sync_wanted_ ABSL_GUARDED_BY(mutex_);
  Sequence first_failed_ ABSL_GUARDED_BY(mutex_) = kLastSequence;
  size_t syncs_queued_ ABSL_GUARDED_BY(mutex_) = 0;
  // The threads that took part in, or queued during, the last sync.
  size_t syncs_expected_ ABSL_GUARDED_BY(mutex_) = 0;
  std::chrono::steady_clock::duration last_sync_took_ ABSL_GUARDED_BY(mutex_){0};
};

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_WAL_WAL_WRITER_H_
