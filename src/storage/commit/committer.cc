#include "storage/commit/committer.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <mutex>
#include <new>
#include <string>
#include <utility>

#include "absl/base/attributes.h"
#include "common/base/assert.h"
#include "common/base/mutex.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "storage/commit/commit_record.h"
#include "storage/commit/replication_rules.h"
#include "storage/commit/throttle.h"
#include "storage/version/tablet.h"

namespace widetable::internal {
namespace {

constexpr size_t kLargeCommitBytes = 4 << 20;
// What a log record and a row of a change stream can hold.
constexpr size_t kMostCommitBytes = 1 << 30;

}  // namespace

absl::Status Committer::Turn::AwaitBlocker() {
  const SteadyTime deadline = contender != nullptr ? contender->deadline : SteadyTime::max();
  const std::stop_token stop = contender != nullptr ? contender->stop : std::stop_token();
  std::exchange(blocker, nullptr)->Await(deadline, stop);
  if (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline)
    return absl::OkStatus();
  return absl::AbortedError("the transaction was waiting for an older one that reads its rows");
}

// Inlined, because every return that follows a system call is mispredicted.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline absl::Status Committer::TryCommit(
    BatchBuilder& builder, const WriteOptions& options, absl::FunctionRef<absl::Status()> prepare,
    Turn& turn) {
  // This is read first, so that the view has every commit through it.
  const Sequence published = clock_.published();
  std::shared_ptr<const View> view = versions_.Current();
  if (view == nullptr) return DatabaseClosed();
  builder.Start(std::move(view), published, std::nullopt);
  WT_RETURN_IF_ERROR(prepare());
  view = builder.basis().TakeView();

  mutex_.SpinThenLock();
  MutexLock lock(mutex_, std::adopt_lock);
  if (closed_) return DatabaseClosed();
  if (!rotator_.has_room() || !versions_.IsCurrent(view.get())) [[unlikely]] {
    view.reset();
    WT_RETURN_IF_ERROR(rotator_.MakeRoom());
    view = versions_.Current();
  }
  const std::shared_ptr<WalWriter> log = rotator_.log();
  Memtable& memtable = *view->memtables.front();
  const size_t filled = memtable.filled();
  WriteBatch& batch = builder.batch();

  const Stamp stamp = clock_.Begin(builder.least_time());
  if (absl::Status admitted = CatchOutOfMemory([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
        return Admit(builder, view, stamp, prepare, turn.contender);
      });
      !admitted.ok() || batch.empty()) {
    clock_.Abandon();
    if (options.sync && admitted.ok()) log->WantSync();
    lock.Unlock();
    view.reset();
    // Nothing was written, but the result may depend on earlier commits that are not in the
    // write-ahead log yet. Wait for those before returning it.
    const Sequence last = Before(stamp.commit.sequence);
    WT_RETURN_IF_ERROR(log->Await(last, options.sync && admitted.ok()));
    clock_.Publish(last);
    return admitted;
  }
  if (conflicts_.has_locks()) [[unlikely]] {
    turn.age = std::min(turn.age, std::chrono::steady_clock::now());
    turn.blocker = conflicts_.FindBlocker(batch.payload(), turn.age, turn.own_lock());
    if (turn.blocker != nullptr) {
      clock_.Abandon();
      return absl::OkStatus();
    }
  }
  if (!conflicts_.idle())
    conflicts_.Record(stamp.commit.sequence, batch.payload(), turn.own_lock());
  const size_t bytes = batch.size();
  WT_RETURN_IF_ERROR(ApplyAndQueue(batch, stamp, memtable, options.sync));
  const Throttle::Delay delay = throttle_.DelayFor(*view, filled, memtable.filled());
  const TableId journal = view->journal != nullptr ? view->journal->id() : TableId{};
  lock.Unlock();
  view.reset();

  WT_RETURN_IF_ERROR(AwaitLog(*log, stamp.commit.sequence, options.sync));
  clock_.Publish(stamp.commit.sequence);
  for (const WriteBatch::StreamRecords& stream : batch.streams()) signal_.Raise(stream.source);
  if (journal != TableId{}) signal_.Raise(journal);
  if (batch.span() > Duration::zero())
    AwaitLastTick(stamp.commit.time + batch.span(), batch.span());
  if (delay.pause > Duration::zero()) throttle_.Serve(delay);
  // Otherwise each memtable could come to hold a value that is larger than the whole budget. If
  // this fails, background work tries again.
  if (bytes > std::max(memtable_capacity(), kLargeCommitBytes)) [[unlikely]] {
    CatchOutOfMemory([this] { return Flush(); }).IgnoreError();
  }
  return absl::OkStatus();
}

absl::Status Committer::Commit(BatchBuilder& builder, const WriteOptions& options,
                               absl::FunctionRef<absl::Status()> prepare, Contender* contender) {
  for (Turn turn{contender};;) {
    absl::Status status = TryCommit(builder, options, prepare, turn);
    if (turn.blocker == nullptr) [[likely]]
      return status;
    WT_RETURN_IF_ERROR(turn.AwaitBlocker());
  }
}

absl::Status Committer::Watch(WriteHistory::Watcher& watcher,
                              const std::shared_ptr<RangeLock>& lock) {
  if (lock == nullptr && conflicts_.history().TryWatch(watcher)) return absl::OkStatus();
  mutex_.SpinThenLock();
  MutexLock commit_lock(mutex_, std::adopt_lock);
  if (closed_) return DatabaseClosed();
  conflicts_.history().Watch(watcher);
  if (lock != nullptr) conflicts_.AddLock(lock);
  const Sequence last = clock_.last();
  if (clock_.published() >= last) return absl::OkStatus();
  const std::shared_ptr<WalWriter> log = rotator_.broken() ? nullptr : rotator_.log();
  commit_lock.Unlock();

  // The commits so far are in neither the history nor the lock's care, so the snapshot must have
  // them. If the log has failed it cannot. Reads still work then, but a commit will abort.
  if (log != nullptr && log->Await(last, /*sync=*/false).ok()) {
    clock_.Publish(last);
  } else if (lock != nullptr) {
    lock->End();
  }
  return absl::OkStatus();
}

absl::Status Committer::Lock(std::shared_ptr<RangeLock> lock) {
  const MutexLock commit_lock(mutex_);
  if (closed_) return DatabaseClosed();
  conflicts_.AddLock(std::move(lock));
  return absl::OkStatus();
}

// Rebuilds the batch if it is not valid for `stamp`, and makes sure that the disk will have room to
// flush it.
absl::Status Committer::Admit(BatchBuilder& builder, const std::shared_ptr<const View>& view,
                              const Stamp& stamp, absl::FunctionRef<absl::Status()> prepare,
                              Contender* contender) {
  if (contender != nullptr)
    WT_RETURN_IF_ERROR(contender->Check(*view, stamp, conflicts_.history()));
  if (!builder.IsValidFor(*view, stamp)) {
    builder.Start(view, kLastSequence, stamp);
    absl::Status prepared = prepare();
    builder.basis().TakeView();
    WT_RETURN_IF_ERROR(prepared);
  }
  const size_t bytes = builder.batch().size();
  if (bytes > kMostCommitBytes) [[unlikely]] {
    return InvalidArgument(
        "with its index entries and change records the commit has %d bytes, and the limit is %d",
        bytes, kMostCommitBytes);
  }
  return builder.batch().only_frees_space() ? absl::OkStatus() : reserve_.Cover(*view, bytes);
}

absl::Status Committer::ApplyAndQueue(WriteBatch& batch, const Stamp& stamp, Memtable& memtable,
                                      bool sync) {
  absl::Status status = CatchOutOfMemory([&] {
    const Moment commit = clock_.Confirm(batch.span());
    // A commit in a memtable that is not the newest would be flushed out of order.
    WT_ENSURE(memtable.last() == Before(commit.sequence));
    std::string& record = batch.Finish(commit);
    ApplyCommit({commit, stamp.trusted, WriteBatch::PayloadOf(record)}, memtable,
                std::bind_front(&VersionSet::EditCatalog, &versions_));
    return rotator_.log()->Append(commit, record, sync);
  });
  if (!status.ok()) [[unlikely]]
    Retract(stamp.commit.sequence);
  return status;
}

absl::Status Committer::ChangeCatalog(
    absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide) {
  const MutexLock lock(mutex_);
  if (closed_) return DatabaseClosed();
  WT_ASSIGN_OR_RETURN(CatalogChange change, decide(*versions_.Current()));
  WT_RETURN_IF_ERROR(Replicate(*versions_.Current(), change));
  WT_RETURN_IF_ERROR(rotator_.MakeRoom());
  // Only a new table can be refused for lack of room. Other changes may be the way to make some.
  if (const std::shared_ptr<const View> view = versions_.Current();
      change.edit.definition && view->Find(change.edit.table) == nullptr) {
    std::string definition;
    change.edit.definition->AppendTo(definition);
    // The manifest has the split keys twice, and there are two manifests while one is replaced.
    WT_RETURN_IF_ERROR(reserve_.Cover(*view, 4 * definition.size()));
  }
  // Retired rules apply to whole memtables, so the commits after the change must go to a new one.
  if (change.retired != nullptr || ChangesRetention(*versions_.Current(), change.edit)) {
    WT_RETURN_IF_ERROR(rotator_.Seal());
  }

  const Stamp stamp = clock_.Begin(change.least_time);
  WT_RETURN_IF_ERROR(LogAndApply(std::move(change), stamp));
  IgnoreOutOfMemory([this] { clock_.SetPace(versions_.Current()->pace()); });
  clock_.Publish(stamp.commit.sequence);
  signal_.RaiseAll();
  executor_.Wake();
  return absl::OkStatus();
}

absl::Status Committer::LogAndApply(CatalogChange change, const Stamp& stamp) {
  const Sequence sequence = stamp.commit.sequence;
  bool queued = false;
  absl::Status status = CatchOutOfMemory([&] {
    const Moment commit = clock_.Confirm(Duration::zero());
    WriteBatch batch = BatchFor(std::move(change), *versions_.Current(), stamp);
    std::string& record = batch.Finish(commit);
    const std::string payload(WriteBatch::PayloadOf(record));
    WT_RETURN_IF_ERROR(rotator_.log()->Append(commit, record, /*sync=*/true));
    queued = true;
    WT_RETURN_IF_ERROR(rotator_.log()->Await(sequence, /*sync=*/true));
    // Publish the earlier commits before the view changes, so that a read with the new view sees
    // them all. This commit stays unpublished until then, so a read with the old view gets no later
    // time.
    clock_.Publish(Before(sequence));
    ApplyCommit({commit, stamp.trusted, payload}, *versions_.Current()->memtables.front(),
                std::bind_front(&VersionSet::EditCatalog, &versions_));
    return absl::OkStatus();
  });
  if (status.ok()) return status;
  Retract(sequence);
  return queued ? WithOutcomeUnknown(status) : status;
}

absl::Status Committer::CommitUnlogged(UnloggedCommit& commit) {
  // This leaves little for the flush under the lock, which holds up other writers.
  WT_RETURN_IF_ERROR(Flush());
  MutexLock lock(mutex_);
  if (closed_) return DatabaseClosed();
  WT_RETURN_IF_ERROR(rotator_.FlushAllAndResetLogs());
  const std::shared_ptr<const View> view = versions_.Current();
  WT_RETURN_IF_ERROR(CheckMayIngest(*view, commit.table()));
  WT_RETURN_IF_ERROR(reserve_.Cover(*view, 0));
  const Stamp stamp = clock_.Begin();
  if (absl::Status refusal = CatchOutOfMemory([&] { return commit.Check(*view, stamp); });
      !refusal.ok()) {
    clock_.Abandon();
    return refusal;
  }
  const Duration span = std::max(commit.cell_times().newest - stamp.commit.time, Duration::zero());
  Moment last;
  absl::Status status = rotator_.CommitWithoutLog(
      [&](const MemtableMaker& memtables) -> absl::StatusOr<const Memtable*> {
        last = clock_.Confirm(span, commit.commits(), commit.cell_times().oldest);
        const Moment first{stamp.commit.sequence, last.time};
        WT_ASSIGN_OR_RETURN(const std::vector<TableFlush> runs,
                            commit.MakeRuns(*view, first, stamp.trusted));
        for (const TableFlush& added : runs) {
          const std::vector<Slice>& slices = added.run.slices;
          if (slices.empty()) continue;
          conflicts_.Record(first.sequence, added.table, {slices.front().start, slices.back().end},
                            commit.lock());
        }
        const std::shared_ptr<Memtable> memtable = memtables.Make(After(last.sequence));
        WT_RETURN_IF_ERROR(versions_.InstallIngest(first.sequence, runs, memtable));
        return memtable.get();
      });
  if (!status.ok()) {
    clock_.Withdraw(stamp.commit.sequence);
    return status;
  }
  clock_.Publish(last.sequence);
  lock.Unlock();
  signal_.Raise(commit.table());
  if (span > Duration::zero()) AwaitLastTick(last.time, span);
  return absl::OkStatus();
}

// The memtable may hold part of the commit, so nothing may follow it in this memtable or this log.
void Committer::Retract(Sequence sequence) {
  rotator_.log()->FailFrom(sequence);
  clock_.Withdraw(sequence);
}

absl::Status Committer::Flush() {
  {
    const MutexLock lock(mutex_);
    if (closed_) return DatabaseClosed();
    WT_RETURN_IF_ERROR(rotator_.broken() ? rotator_.FlushAllAndResetLogs() : rotator_.Seal());
  }
  return rotator_.FlushSealed();
}

absl::StatusOr<bool> Committer::FlushIfDue() {
  constexpr Duration kLongestInMemory = std::chrono::minutes(10);
  const bool broken = rotator_.broken();
  if (!broken && rotator_.behind()) {
    WT_RETURN_IF_ERROR(rotator_.FlushSealed());
    return true;
  }
  std::shared_ptr<const View> view = versions_.Current();
  if (view == nullptr) return DatabaseClosed();
  const Memtable& memtable = *view->memtables.front();
  const bool due =
      !memtable.empty() &&
      (reserve_.is_short() ||
       SaturatingAdd(memtable.first_time(), kLongestInMemory) <= clock_.Peek().trusted ||
       memtable.read_debt() >= std::max<uint64_t>(memtable.bytes_used() / 4, kMinReadDebt));
  view.reset();
  if (!due && !broken) return false;
  WT_RETURN_IF_ERROR(Flush());
  return true;
}

void Committer::Trim() {
  if (!mutex_.try_lock()) return;
  const MutexLock lock(mutex_, std::adopt_lock);
  if (closed_) return;
  conflicts_.Trim();
  const std::shared_ptr<const View> view = versions_.Current();
  if (view->memtables.size() == 1 && view->memtables.front()->empty()) reserve_.Fit();
}

absl::Status Committer::Close() {
  const MutexLock lock(mutex_);
  closed_ = true;
  conflicts_.BreakAllLocks();
  return rotator_.FlushAllAndResetLogs();
}

absl::Status Committer::AwaitLog(WalWriter& log, Sequence sequence, bool sync) {
  absl::Status status = log.Await(sequence, sync);
  if (status.ok()) [[likely]]
    return status;
  clock_.Withdraw(sequence);
  return WithOutcomeUnknown(status);
}

// A batch with several ticks has timestamps later than the clock reading it was stamped with. If
// the call returned before the clock passed them, the caller's next write could take an earlier
// timestamp from the clock, and would be hidden by this batch. So this waits for the last tick.
void Committer::AwaitLastTick(Timestamp last_tick, Duration span) {
  const Duration left = last_tick - clock_.Peek().moment.time;
  if (left >= Duration::zero()) executor_.Pause(std::min(left, span) + kTick);
}

}  // namespace widetable::internal
