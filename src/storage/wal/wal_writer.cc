#include "storage/wal/wal_writer.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "common/base/assert.h"
#include "common/base/hash.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/sprintf.h"
#include "common/base/status.h"
#include "common/base/threads.h"
#include "common/model/moment.h"
#include "storage/file/file_system.h"
#include "storage/wal/log_format.h"

namespace widetable::internal {
namespace {

using Clock = std::chrono::steady_clock;

// A file that is often synced is extended ahead of its writes, which spares each sync an update of
// the file's size. That writes its bytes twice, so it is only for small commits.
constexpr int kSmallSyncsBeforeReserving = 16;
constexpr uint64_t kSmallSyncBytes = 16 << 10;
constexpr uint64_t kReservedBytes = 256 << 10;

// Followers spin before they sleep, because a write without a sync takes less time than sleeping
// and waking.
constexpr int kFollowerSpins = 200;

}  // namespace

WalWriter::WalWriter(LogFile first, Sequence last, std::atomic<uint64_t>& bytes_written,
                     std::function<void(Sequence)> on_synced)
    : bytes_written_(bytes_written),
      on_synced_(std::move(on_synced)),
      appended_(last),
      acknowledged_(last),
      durable_(last),
      sync_wanted_(last) {
  Switch(std::move(first));
}

void WalWriter::Switch(LogFile next) {
  auto segment = std::make_unique<Segment>();
  segment->log = std::move(next);
  const MutexLock lock(mutex_);
  segments_.push_back(std::move(segment));
}

absl::Status WalWriter::Append(Moment commit, std::string& record, bool sync) {
  const std::string_view payload = std::string_view(record).substr(kRecordHeaderBytes);
  RecordHeader header{.commit = commit,
                      .payload_size = static_cast<uint32_t>(payload.size()),
                      .payload_hash = Hash(payload)};

  const MutexLock lock(mutex_);
  if (commit.sequence != After(appended_)) [[unlikely]] {
    return absl::InternalError(Sprintf("commit %d would leave a gap in the log after commit %d",
                                       Number(commit.sequence), Number(appended_)));
  }
  Segment& segment = *segments_.back();
  if (segment.size == 0) segment.size = kLogHeaderBytes;
  header.durable = durable_;
  header.Store(segment.log.identity, segment.size, record.data());
  const size_t size = record.size();
  if (segment.queued.empty()) {
    segment.queued.swap(record);
  } else {
    segment.queued.append(record);
  }
  segment.size += size;
  segment.last = appended_ = commit.sequence;
  if (sync) {
    sync_wanted_ = commit.sequence;
    ++syncs_queued_;
  }
  return absl::OkStatus();
}

void WalWriter::FailFrom(Sequence sequence) {
  const MutexLock lock(mutex_);
  first_failed_ = std::min(first_failed_, sequence);
  failed_.store(true, std::memory_order_relaxed);
}

void WalWriter::WantSync() {
  const MutexLock lock(mutex_);
  sync_wanted_ = appended_;
}

absl::Status WalWriter::Await(Sequence sequence, bool sync) {
  const MutexLock lock(mutex_);
  // Waiting for a commit that was never appended would loop forever.
  WT_ENSURE(sequence <= appended_ || !error_.ok());

  if (sync) sync_wanted_ = std::max(sync_wanted_, sequence);
  while (acknowledged_ < sequence || (sync && durable_ < sequence)) {
    if (!error_.ok()) return error_;
    if (leading_) {
      Follow();
    } else {
      Lead();
    }
  }
  return absl::OkStatus();
}

void WalWriter::Retire(Sequence sequence) {
  const MutexLock lock(mutex_);
  durable_ = std::max(durable_, sequence);
  retired_ = std::max(retired_, sequence);
  CloseRetired();
}

void WalWriter::CloseRetired() {
  while (segments_.size() > 1 && segments_.front()->last <= retired_ && !segments_.front()->due) {
    segments_.erase(segments_.begin());
  }
}

Sequence WalWriter::Finish() {
  const MutexLock lock(mutex_);
  while (leading_ || (error_.ok() && (acknowledged_ < appended_ || durable_ < sync_wanted_))) {
    if (leading_) {
      Follow();
    } else {
      Lead();
    }
  }
  if (error_.ok()) error_ = closed_status_;
  segments_.clear();
  return std::min(acknowledged_, Before(first_failed_));
}

// Waits for the leader's round to end.
void WalWriter::Follow() {
  const uint64_t round = rounds_.load(std::memory_order_relaxed);
  const auto ended = [&] { return rounds_.load(std::memory_order_relaxed) != round; };
  if (sync_wanted_ <= durable_) {
    const MutexUnlock unlock(mutex_);
    for (int spin = 0; spin < kFollowerSpins && !ended(); ++spin) Relax();
  }
  ++sleepers_;
  while (!ended()) round_ended_.Wait(mutex_);
  --sleepers_;
}

// Waits briefly for the threads of the previous sync, which are probably about to commit again.
// Otherwise the writers would split into two groups that sync alternately, each half the size.
void WalWriter::Gather() {
  const Clock::time_point deadline = Clock::now() + last_sync_took_ / 2;
  while (syncs_queued_ < syncs_expected_ && Clock::now() < deadline) {
    const MutexUnlock unlock(mutex_);
    std::this_thread::yield();
  }
}

// Inlined, because every return that follows a system call is mispredicted.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline void WalWriter::Lead() {
  leading_ = true;
  const bool sync = sync_wanted_ > durable_;
  if (sync) Gather();
  const Sequence through = appended_;
  const size_t syncs = std::exchange(syncs_queued_, 0);
  // The inline capacity exceeds the number of logs, so this never allocates.
  absl::InlinedVector<Segment*, 4> due;
  for (const std::unique_ptr<Segment>& segment : segments_) {
    if (segment->size == (sync ? segment->synced : segment->written)) continue;
    segment->writing.swap(segment->queued);
    segment->due = true;
    due.push_back(segment.get());
  }
  const Clock::time_point start = sync ? Clock::now() : Clock::time_point();
  absl::Status status;
  {
    const MutexUnlock unlock(mutex_);
    status = WriteAll(due, through, sync);
  }

  if (status.ok()) {
    acknowledged_ = through;
  } else {
    error_ = std::move(status);
    failed_.store(true, std::memory_order_relaxed);
  }
  if (sync && error_.ok()) {
    constexpr Clock::duration kLongestCounted = std::chrono::milliseconds(2);
    durable_ = through;
    syncs_expected_ = syncs + syncs_queued_;
    last_sync_took_ = std::min(Clock::now() - start, kLongestCounted);
  }
  leading_ = false;
  for (Segment* segment : due) segment->due = false;
  if (segments_.size() > 1) CloseRetired();
  rounds_.store(rounds_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (sleepers_ > 0) round_ended_.NotifyAll();
}

inline absl::Status WalWriter::WriteAll(std::span<Segment* const> segments, Sequence through,
                                        bool sync) {
  for (Segment* segment : segments) {
    WT_RETURN_IF_ERROR(CatchOutOfMemory([&] { return Write(*segment, sync); }));
  }
  if (sync && on_synced_) on_synced_(through);
  return absl::OkStatus();
}

inline absl::Status WalWriter::Write(Segment& segment, bool sync) {
  WritableFile& file = *segment.log.file;
  if (!segment.writing.empty()) {
    // The header is written apart, so that a large first record need not be copied behind it.
    if (segment.written == 0) {
      WT_RETURN_IF_ERROR(file.Append(LogHeader(segment.log.identity)));
      segment.written = kLogHeaderBytes;
      bytes_written_.fetch_add(kLogHeaderBytes, std::memory_order_relaxed);
    }
    WT_RETURN_IF_ERROR(file.Append(segment.writing));
    segment.written += segment.writing.size();
    bytes_written_.fetch_add(segment.writing.size(), std::memory_order_relaxed);
    ClearBuffer(segment.writing);
  }
  if (!sync) return absl::OkStatus();

  const bool small = segment.written - segment.synced <= kSmallSyncBytes;
  small_syncs_ = small ? std::min(small_syncs_ + 1, kSmallSyncsBeforeReserving) : 0;
  if (small_syncs_ == kSmallSyncsBeforeReserving && segment.written > segment.reserved) {
    segment.reserved = segment.written + std::min(segment.written, kReservedBytes);
    file.Reserve(segment.reserved);
  }
  segment.synced = segment.written;
  return file.Sync();
}

}  // namespace widetable::internal
