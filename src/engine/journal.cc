#include "engine/journal.h"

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
#include "base/directory.h"
#include "base/executor.h"
#include "base/file_reaper.h"
#include "base/file_system.h"
#include "base/ids.h"
#include "base/out_of_memory.h"
#include "base/status.h"
#include "compaction/core.h"
#include "compaction/flush.h"
#include "engine/budget.h"
#include "memtable/memtable.h"
#include "model/time.h"
#include "tablet/view.h"
#include "wal/log.h"
#include "widetable/statistics.h"

namespace widetable::internal {

class Journal::Turn {
 public:
  explicit Turn(Journal& journal) : journal_(journal) {
    std::unique_lock lock(journal_.mutex_);
    journal_.changed_.wait(lock, [this] { return !journal_.turn_taken_; });
    journal_.turn_taken_ = true;
  }
  // For a caller that holds the mutex, and has seen that the turn is free. It lets go of the mutex.
  Turn(Journal& journal, std::unique_lock<std::mutex> lock) : journal_(journal) {
    journal_.turn_taken_ = true;
    lock.unlock();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    journal_.core_.reaper->Sweep();
    const std::lock_guard lock(journal_.mutex_);
    journal_.turn_taken_ = false;
    journal_.changed_.notify_all();
  }

 private:
  Journal& journal_;
};

Journal::Journal(Core& core, MemtableMaker memtables, std::function<void(Sequence)> on_synced)
    : core_(core), memtables_(std::move(memtables)), on_synced_(std::move(on_synced)) {
  // So that adding to them cannot fail.
  spares_.reserve(kMemtables);
  unsaved_.reserve(kMemtables);
  const std::shared_ptr<const View> view = core_.ledger.Current();
  for (const FileId log : view->logs) claims_[log] = core_.reaper->Claim({FileKind::kLog, log});
  if (view->recovering) failure_ = unsettled_status_;
  newest_ = view->memtables.front().get();
  sealed_ = core_.timeline.last();
  saved_ = view->flushed;
}

absl::Status Journal::MakeRoom() {
  absl::Status status;
  if (log_ == nullptr || log_->failed()) {
    status = Settle();
    if (status.ok()) status = StartLog();
  } else if (newest_->full()) {
    const auto start = std::chrono::steady_clock::now();
    const bool stalls = core_.ledger.Current()->memtables.size() == kMemtables;
    status = Seal();
    const auto waited = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start);
    if (stalls) core_.monitor.throttled_micros += waited.count();
  }
  if (std::exchange(troubled_, !status.ok()) && status.ok()) {
    core_.monitor.Report(Event::Kind::kWritesResumed, "writing works again");
  }
  return status;
}

absl::Status Journal::Seal() {
  if (log_ == nullptr || core_.ledger.Current()->memtables.front()->empty())
    return absl::OkStatus();
  WT_RETURN_IF_ERROR(FlushUntil([this] { return !spares_.empty(); }));
  AddMemtable();
  // If the log cannot follow, its file holds the commits of two memtables, and must not grow.
  absl::Cleanup retire_log = [this] { log_->FailFrom(After(core_.timeline.last())); };
  {
    const std::lock_guard lock(mutex_);
    log_->Switch(std::move(spares_.front()));
    spares_.erase(spares_.begin());
    sealed_ = core_.timeline.last();
  }
  std::move(retire_log).Cancel();
  core_.executor->Wake();
  return absl::OkStatus();
}

absl::Status Journal::Settle() {
  const Turn turn(*this);
  if (log_ == nullptr && failure_.ok()) return absl::OkStatus();
  if (log_ != nullptr) {
    core_.timeline.Publish(log_->Finish());
    troubled_ |= log_->failed();
  }
  unsaved_.clear();
  {
    const std::lock_guard lock(mutex_);
    log_.reset();
    spares_.clear();
    failure_ = unsettled_status_;
    sealed_ = core_.timeline.last();
  }
  const absl::Status status = CatchOutOfMemory([this] { return FlushAll(); });
  core_.executor->Wake();
  const std::lock_guard lock(mutex_);
  return failure_ = status;
}

absl::Status Journal::FlushAll() {
  core_.ledger.Edit([](View& view) { view.recovering = true; });
  // A commit that failed may have its sequence without having reached the memtable.
  if (newest_->first() <= core_.timeline.last()) AddMemtable();
  while (core_.ledger.Current()->memtables.size() > 1)
    WT_RETURN_IF_ERROR(FlushOldestMemtable(core_));

  const Sequence last = core_.timeline.last();
  const ReadTimes times = core_.timeline.Peek();
  core_.ledger.Edit([&](View& view) {
    // A read-only open may have seen the commits that failed, and given out tokens for them.
    if (times.moment.sequence < last) view.StartBranch(After(times.moment.sequence), times);
    view.flushed = last;
    view.logs.clear();
    view.recovering = false;
  });
  // No memtable holds the commits that failed any more.
  core_.timeline.Publish(last);
  return Save();
}

void Journal::Close() {
  const Turn turn(*this);
  const std::lock_guard lock(mutex_);
  failure_ = closed_status_;
}

bool Journal::broken() const {
  const std::lock_guard lock(mutex_);
  return log_ != nullptr ? log_->failed() : !failure_.ok();
}

bool Journal::behind() const {
  const std::lock_guard lock(mutex_);
  return saved_ < sealed_;
}

absl::Status Journal::FlushSealed() {
  std::unique_lock lock(mutex_);
  const Sequence target = sealed_;
  lock.unlock();
  return FlushUntil([&] { return saved_ >= target; });
}

absl::Status Journal::StartLog() {
  const Turn turn(*this);
  std::shared_ptr<Log> log;
  const absl::Status status = CatchOutOfMemory([&] {
    const Sequence last = core_.timeline.last();
    const ReadTimes times = core_.timeline.Peek();
    core_.ledger.Edit([&](View& view) { view.StartBranch(After(last), times); });
    WT_RETURN_IF_ERROR(AddSpareLogs());
    WT_RETURN_IF_ERROR(Save());
    log = std::make_shared<Log>(std::move(spares_.front()), last, core_.monitor.log_bytes,
                                on_synced_);
    return absl::OkStatus();
  });

  const std::lock_guard lock(mutex_);
  if (status.ok()) spares_.erase(spares_.begin());
  log_ = std::move(log);
  return failure_ = status;  // After a failure, the next Settle takes these logs off the list.
}

// `done` is called with the mutex held.
absl::Status Journal::FlushUntil(absl::FunctionRef<bool()> done) {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return done() || !turn_taken_; });
    if (done()) return absl::OkStatus();
    if (log_ == nullptr) return failure_;
    const Turn turn(*this, std::move(lock));
    WT_RETURN_IF_ERROR(FlushOne());
  }
}

absl::Status Journal::FlushOne() {
  std::shared_ptr<const View> view = core_.ledger.Current();
  // If the last flush was not saved, that comes first: it frees a log.
  const bool flush = view->memtables.size() > 1 && view->flushed == saved_;
  const Sequence last = view->memtables.back()->last();
  view.reset();
  if (flush) {
    WT_RETURN_IF_ERROR(log_->Await(last, /*sync=*/false));
    core_.timeline.Publish(last);
    WT_RETURN_IF_ERROR(FlushOldestMemtable(core_));
  }
  // Even without a new log, the manifest is saved: on a full disk, that is what makes room.
  absl::Status status = AddSpareLogs();
  status.Update(Save());
  core_.executor->Wake();
  return status;
}

absl::Status Journal::AddSpareLogs() {
  const Directory& directory = core_.store->directory();
  while (core_.ledger.Current()->logs.size() < kMemtables) {
    const FileClaim claim = core_.NewFile(FileKind::kLog);
    WT_ASSIGN_OR_RETURN(auto file, directory.file_system->Create(directory.PathOf(*claim)));
    claims_[claim->id] = claim;
    core_.ledger.Edit([&](View& view) { view.logs.push_back(claim->id); });
    unsaved_.push_back({{core_.store->database(), claim->id}, std::move(file)});
  }
  return absl::OkStatus();
}

absl::Status Journal::Save() {
  WT_RETURN_IF_ERROR(core_.ledger.Save());
  const std::shared_ptr<const View> view = core_.ledger.Current();
  if (log_ != nullptr) log_->Retire(view->flushed);
  std::erase_if(
      claims_, [&](const auto& claim) { return std::ranges::count(view->logs, claim.first) == 0; });
  const std::lock_guard lock(mutex_);
  saved_ = view->flushed;
  std::ranges::move(unsaved_, std::back_inserter(spares_));
  unsaved_.clear();
  changed_.notify_all();
  return absl::OkStatus();
}

void Journal::AddMemtable() {
  const std::shared_ptr<Memtable> memtable = memtables_.Make(After(core_.timeline.last()));
  core_.ledger.Edit([&](View& view) { view.memtables.insert(view.memtables.begin(), memtable); });
  newest_ = memtable.get();
}

}  // namespace widetable::internal
