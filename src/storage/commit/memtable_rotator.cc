#include "storage/commit/memtable_rotator.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <iterator>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/base/assert.h"
#include "common/base/executor.h"
#include "common/base/ids.h"
#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/time.h"
#include "storage/compaction/flush.h"
#include "storage/file/directory.h"
#include "storage/file/file_reaper.h"
#include "storage/file/file_system.h"
#include "storage/memtable/memtable.h"
#include "storage/memtable/memtable_maker.h"
#include "storage/version/version_set.h"
#include "storage/version/view.h"
#include "storage/wal/wal_writer.h"
#include "widetable/statistics.h"

namespace widetable::internal {

class ABSL_SCOPED_LOCKABLE MemtableRotator::FlushLock {
 public:
  explicit FlushLock(MemtableRotator& rotator) ABSL_EXCLUSIVE_LOCK_FUNCTION(rotator.flush_right_)
      : rotator_(rotator) {
    const MutexLock lock(rotator_.mutex_);
    while (rotator_.flushing_) rotator_.changed_.Wait(rotator_.mutex_);
    rotator_.flushing_ = true;
  }
  // For a caller that has set flushing_ itself.
  FlushLock(MemtableRotator& rotator, std::adopt_lock_t /*held*/)
      ABSL_EXCLUSIVE_LOCK_FUNCTION(rotator.flush_right_)
      : rotator_(rotator) {}
  FlushLock(const FlushLock&) = delete;
  FlushLock& operator=(const FlushLock&) = delete;

  ~FlushLock() ABSL_UNLOCK_FUNCTION() {
    rotator_.files_.reaper().Sweep();
    const MutexLock lock(rotator_.mutex_);
    rotator_.flushing_ = false;
    rotator_.changed_.NotifyAll();
  }

 private:
  MemtableRotator& rotator_;
};

MemtableRotator::MemtableRotator(VersionSet& versions, FileAllocator& files, CommitClock& clock,
                                 Monitor& monitor, Executor& executor, TaskPool& helpers,
                                 MemtableMaker memtables, std::function<void(Sequence)> on_synced)
    : versions_(versions),
      files_(files),
      clock_(clock),
      monitor_(monitor),
      executor_(executor),
      helpers_(helpers),
      memtables_(std::move(memtables)),
      on_synced_(std::move(on_synced)) {
  // So that adding to them cannot fail.
  spares_.reserve(kMemtables);
  unsaved_.reserve(kMemtables);
  const std::shared_ptr<const View> view = versions_.Current();
  for (const FileId log : view->logs) claims_[log] = files_.reaper().Claim({FileKind::kLog, log});
  if (view->recovering) failure_ = recovering_status_;
  newest_ = view->memtables.front().get();
  sealed_ = clock_.last();
  saved_ = view->flushed;
}

absl::Status MemtableRotator::MakeRoom() {
  absl::Status status;
  if (log_ == nullptr || log_->failed()) {
    status = FlushAllAndResetLogs();
    if (status.ok()) status = StartLog();
  } else if (newest_->full()) {
    const auto start = std::chrono::steady_clock::now();
    const bool stalls = versions_.Current()->memtables.size() == kMemtables;
    status = Seal();
    const auto waited = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start);
    if (stalls) monitor_.throttled_micros += waited.count();
  }
  if (std::exchange(troubled_, !status.ok()) && status.ok()) {
    monitor_.Report(Event::Kind::kWritesResumed, "writing works again");
  }
  return status;
}

absl::Status MemtableRotator::Seal() {
  if (log_ == nullptr || versions_.Current()->memtables.front()->empty()) return absl::OkStatus();
  WT_RETURN_IF_ERROR(
      FlushUntil([this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !spares_.empty(); }));
  AddMemtable();
  // If switching to a new log file fails, further commits would put two memtables in one file. So
  // in that case the log is marked as failed.
  absl::Cleanup retire_log = [this] { log_->FailFrom(After(clock_.last())); };
  {
    const MutexLock lock(mutex_);
    log_->Switch(std::move(spares_.front()));
    spares_.erase(spares_.begin());
    sealed_ = clock_.last();
  }
  std::move(retire_log).Cancel();
  executor_.Wake();
  return absl::OkStatus();
}

absl::Status MemtableRotator::FlushAllAndResetLogs() {
  const FlushLock flushing(*this);
  if (log_ == nullptr && !broken()) return absl::OkStatus();
  if (log_ != nullptr) {
    clock_.Publish(log_->Finish());
    troubled_ |= log_->failed();
  }
  unsaved_.clear();
  {
    const MutexLock lock(mutex_);
    log_.reset();
    spares_.clear();
    failure_ = recovering_status_;
    sealed_ = clock_.last();
  }
  const absl::Status status =
      CatchOutOfMemory([this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(flush_right_) { return FlushAll(); });
  executor_.Wake();
  const MutexLock lock(mutex_);
  return failure_ = status;
}

absl::Status MemtableRotator::FlushAll() {
  versions_.BeginRecovery();
  // A commit that failed may have its sequence without having reached the memtable.
  if (newest_->first() <= clock_.last()) AddMemtable();
  while (versions_.Current()->memtables.size() > 1)
    WT_RETURN_IF_ERROR(FlushOldestMemtable(versions_, files_, monitor_, helpers_));

  versions_.EndRecovery();
  // No memtable holds the commits that failed any more.
  clock_.Publish(clock_.last());
  return Save();
}

absl::Status MemtableRotator::CommitWithoutLog(
    absl::FunctionRef<absl::StatusOr<const Memtable*>(const MemtableMaker&)> install) {
  const FlushLock flushing(*this);
  absl::Status status = CatchOutOfMemory([&]() -> absl::Status {
    WT_ENSURE(log_ == nullptr);
    WT_ASSIGN_OR_RETURN(newest_, install(memtables_));
    return absl::OkStatus();
  });
  const Sequence last = clock_.last();
  executor_.Wake();
  const MutexLock lock(mutex_);
  if (status.ok()) sealed_ = saved_ = last;
  failure_ = status.ok() ? status : recovering_status_;
  return status;
}

void MemtableRotator::Close() {
  const FlushLock flushing(*this);
  const MutexLock lock(mutex_);
  failure_ = closed_status_;
}

bool MemtableRotator::broken() const {
  const MutexLock lock(mutex_);
  return log_ != nullptr ? log_->failed() : !failure_.ok();
}

bool MemtableRotator::behind() const {
  const MutexLock lock(mutex_);
  return saved_ < sealed_;
}

absl::Status MemtableRotator::FlushSealed() {
  MutexLock lock(mutex_);
  const Sequence target = sealed_;
  lock.Unlock();
  return FlushUntil([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return saved_ >= target; });
}

absl::Status MemtableRotator::SyncLog() {
  MutexLock lock(mutex_);
  const std::shared_ptr<WalWriter> log = log_;
  lock.Unlock();
  return log != nullptr ? log->Await(clock_.published(), /*sync=*/true) : absl::OkStatus();
}

absl::Status MemtableRotator::StartLog() {
  const FlushLock flushing(*this);
  const absl::Status status = CatchOutOfMemory([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(flush_right_) {
    versions_.StartBranch();
    WT_RETURN_IF_ERROR(AddSpareLogs());
    WT_RETURN_IF_ERROR(Save());
    const Sequence last = clock_.last();
    const MutexLock lock(mutex_);
    log_ = std::make_shared<WalWriter>(std::move(spares_.front()), last, monitor_.log_bytes,
                                       on_synced_);
    spares_.erase(spares_.begin());
    return absl::OkStatus();
  });
  const MutexLock lock(mutex_);
  // After a failure, the next FlushAllAndResetLogs takes these logs off the list.
  return failure_ = status;
}

// `done` is called with the mutex held.
absl::Status MemtableRotator::FlushUntil(absl::FunctionRef<bool()> done) {
  while (true) {
    MutexLock lock(mutex_);
    while (!done() && flushing_) {
      constexpr std::chrono::milliseconds kPatience(1);
      if (changed_.WaitUntil(mutex_, std::chrono::steady_clock::now() + kPatience)) continue;
      const MutexUnlock unlock(mutex_);
      helpers_.Help();
    }
    if (done()) return absl::OkStatus();
    if (log_ == nullptr || !failure_.ok()) return failure_;
    flushing_ = true;
    lock.Unlock();
    const FlushLock flushing(*this, std::adopt_lock);
    WT_RETURN_IF_ERROR(FlushOne());
  }
}

absl::Status MemtableRotator::FlushOne() {
  std::shared_ptr<const View> view = versions_.Current();
  // If the previous flush is not in the manifest yet, save that before flushing more, since saving
  // frees a log.
  MutexLock lock(mutex_);
  const bool flush = view->memtables.size() > 1 && view->flushed == saved_;
  lock.Unlock();
  const Sequence last = view->memtables.back()->last();
  view.reset();
  if (flush) {
    WT_RETURN_IF_ERROR(log_->Await(last, /*sync=*/false));
    clock_.Publish(last);
    WT_RETURN_IF_ERROR(FlushOldestMemtable(versions_, files_, monitor_, helpers_));
  }
  // Even without a new log, the manifest is saved: on a full disk, that is what makes room.
  absl::Status status = AddSpareLogs();
  status.Update(Save());
  executor_.Wake();
  return status;
}

absl::Status MemtableRotator::AddSpareLogs() {
  const Directory& directory = files_.directory();
  while (versions_.Current()->logs.size() < kMemtables) {
    const FileClaim claim = files_.NewFile(FileKind::kLog);
    WT_ASSIGN_OR_RETURN(auto file, directory.file_system->Create(directory.PathOf(*claim)));
    claims_[claim->id] = claim;
    versions_.AddLog(claim->id);
    unsaved_.push_back({{files_.store()->database(), claim->id}, std::move(file)});
  }
  return absl::OkStatus();
}

absl::Status MemtableRotator::Save() {
  WT_RETURN_IF_ERROR(versions_.manifest().Save());
  const std::shared_ptr<const View> view = versions_.Current();
  if (log_ != nullptr) log_->Retire(view->flushed);
  std::erase_if(
      claims_, [&](const auto& claim) { return std::ranges::count(view->logs, claim.first) == 0; });
  const MutexLock lock(mutex_);
  saved_ = view->flushed;
  std::ranges::move(unsaved_, std::back_inserter(spares_));
  unsaved_.clear();
  changed_.NotifyAll();
  return absl::OkStatus();
}

void MemtableRotator::AddMemtable() {
  const std::shared_ptr<Memtable> memtable = memtables_.Make(After(clock_.last()));
  versions_.AddMemtable(memtable);
  newest_ = memtable.get();
}

}  // namespace widetable::internal
