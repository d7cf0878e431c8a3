#include "engine/committer.h"

#include <algorithm>
#include <chrono>
#include <new>
#include <string>
#include <utility>

#include "base/out_of_memory.h"
#include "base/status.h"
#include "base/threads.h"
#include "engine/commit_record.h"
#include "engine/throttle.h"
#include "tablet/tablet.h"

namespace widetable::internal {
namespace {

// `cause`, for a commit that may be in the log.
absl::Status WithOutcomeUnknown(const absl::Status& cause) noexcept {
  try {
    return OutcomeUnknown(cause);
  } catch (const std::bad_alloc&) {
    return OutOfMemoryWithOutcomeUnknown();
  }
}

WriteBatch BatchFor(CatalogChange change, const View& view, const Stamp& stamp) {
  WriteBatch batch;
  if (const TableState* table = view.Find(change.edit.table)) {
    batch.RecordSchemaChange(table->definition, change.steps);
  }
  if (change.edit.definition && change.retired != nullptr) {
    change.edit.definition->retired.push_back({{stamp.commit.sequence, stamp.now}, change.retired});
  }
  for (const TableEdit& edit : WithStreamTable(view, std::move(change.edit), stamp))
    batch.EditCatalog(edit);
  return batch;
}

}  // namespace

Committer::Committer(Core& core, MemtableMaker memtables, DiskReserve& reserve,
                     Compactor& compactor, ChangeSignal& signal,
                     std::function<void(Sequence)> on_synced)
    : core_(core),
      reserve_(reserve),
      compactor_(compactor),
      signal_(signal),
      memtable_capacity_(memtables.capacity()),
      journal_(core, std::move(memtables), std::move(on_synced)) {}

absl::Status Committer::Commit(BatchBuilder& builder, const WriteOptions& options,
                               absl::FunctionRef<absl::Status()> prepare) {
  std::shared_ptr<const View> view = core_.ledger.Current();
  if (view == nullptr) return DatabaseClosed();
  builder.Start(std::move(view));
  WT_RETURN_IF_ERROR(prepare());
  view = builder.TakeView();

  std::unique_lock lock = LockPatiently(mutex_);
  if (closed_) return DatabaseClosed();
  if (!journal_.has_room() || !core_.ledger.IsCurrent(view.get())) [[unlikely]] {
    view.reset();
    WT_RETURN_IF_ERROR(journal_.MakeRoom());
    view = core_.ledger.Current();
  }
  const std::shared_ptr<Log> log = journal_.log();
  Memtable& memtable = *view->memtables.front();
  const size_t filled = memtable.filled();
  WriteBatch& batch = builder.batch();

  const Stamp stamp = core_.timeline.Begin();
  if (absl::Status admitted =
          CatchOutOfMemory([&] { return Admit(builder, view, stamp, prepare); });
      !admitted.ok() || batch.empty()) {
    core_.timeline.Abandon();
    lock.unlock();
    view.reset();
    // The answer may rest on commits that are not logged yet.
    const Sequence last = Before(stamp.commit.sequence);
    WT_RETURN_IF_ERROR(log->Await(last, options.sync && admitted.ok()));
    core_.timeline.Publish(last);
    return admitted;
  }
  WT_RETURN_IF_ERROR(ApplyAndQueue(batch, stamp, memtable, options.sync));
  const Duration pause = PauseFor(*view, memtable_capacity_, filled, memtable.filled());
  const bool too_many_runs = view->max_runs >= kTooManyRuns;
  lock.unlock();
  view.reset();

  WT_RETURN_IF_ERROR(AwaitLog(*log, stamp.commit.sequence, options.sync));
  core_.timeline.Publish(stamp.commit.sequence);
  if (batch.has_change_records()) signal_.Raise();
  if (batch.span() > Duration::zero())
    AwaitLastTick(stamp.commit.time + batch.span(), batch.span());
  if (pause > Duration::zero()) HoldBack(pause, too_many_runs);
  return absl::OkStatus();
}

// Makes the batch right for the stamp, and makes sure that the disk will have room to flush it.
absl::Status Committer::Admit(BatchBuilder& builder, const std::shared_ptr<const View>& view,
                              const Stamp& stamp, absl::FunctionRef<absl::Status()> prepare) {
  if (!builder.IsValidFor(*view, stamp)) {
    builder.Start(view, stamp);
    absl::Status prepared = prepare();
    builder.TakeView();
    WT_RETURN_IF_ERROR(prepared);
  }
  const WriteBatch& batch = builder.batch();
  if (batch.only_frees_space()) return absl::OkStatus();
  absl::Status covered = reserve_.Cover(*view, batch.size());
  if (std::exchange(disk_was_full_, !covered.ok()) && covered.ok()) [[unlikely]] {
    core_.monitor.Report(Event::Kind::kWritesResumed, "the disk has room for writes again");
  }
  return covered;
}

absl::Status Committer::ApplyAndQueue(WriteBatch& batch, const Stamp& stamp, Memtable& memtable,
                                      bool sync) {
  absl::Status status = CatchOutOfMemory([&] {
    const Moment commit = core_.timeline.Confirm(batch.span());
    std::string& record = batch.Finish(commit);
    ApplyCommit({commit, stamp.trusted, WriteBatch::PayloadOf(record)}, memtable,
                [&](absl::FunctionRef<void(View&)> edit) { core_.ledger.Edit(edit); });
    return journal_.log()->Append(commit, record, sync);
  });
  if (!status.ok()) [[unlikely]]
    Retract(stamp.commit.sequence);
  return status;
}

absl::Status Committer::ChangeCatalog(
    absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide) {
  const std::lock_guard lock(mutex_);
  if (closed_) return DatabaseClosed();
  WT_ASSIGN_OR_RETURN(CatalogChange change, decide(*core_.ledger.Current()));
  WT_RETURN_IF_ERROR(journal_.MakeRoom());
  // Only a new table can be refused for lack of room. Other changes may be the way to make some.
  if (const std::shared_ptr<const View> view = core_.ledger.Current();
      change.edit.definition && view->Find(change.edit.table) == nullptr) {
    std::string definition;
    change.edit.definition->AppendTo(definition);
    // The manifest has the split keys twice, and there are two manifests while one is replaced.
    WT_RETURN_IF_ERROR(reserve_.Cover(*view, 4 * definition.size()));
  }
  // Retired rules apply to whole memtables.
  if (change.retired != nullptr || ChangesRetention(*core_.ledger.Current(), change.edit)) {
    WT_RETURN_IF_ERROR(journal_.Seal());
  }

  const Stamp stamp = core_.timeline.Begin();
  WT_RETURN_IF_ERROR(LogAndApply(std::move(change), stamp));
  core_.timeline.Publish(stamp.commit.sequence);
  signal_.Raise();
  core_.executor->Wake();
  return absl::OkStatus();
}

absl::Status Committer::LogAndApply(CatalogChange change, const Stamp& stamp) {
  const Sequence sequence = stamp.commit.sequence;
  bool queued = false;
  absl::Status status = CatchOutOfMemory([&] {
    const Moment commit = core_.timeline.Confirm(Duration::zero());
    WriteBatch batch = BatchFor(std::move(change), *core_.ledger.Current(), stamp);
    std::string& record = batch.Finish(commit);
    const std::string payload(WriteBatch::PayloadOf(record));
    WT_RETURN_IF_ERROR(journal_.log()->Append(commit, record, /*sync=*/true));
    queued = true;
    WT_RETURN_IF_ERROR(journal_.log()->Await(sequence, /*sync=*/true));
    // A read with the new view sees all earlier commits, and one with the old view no later time.
    core_.timeline.Publish(Before(sequence));
    ApplyCommit({commit, stamp.trusted, payload}, *core_.ledger.Current()->memtables.front(),
                [&](absl::FunctionRef<void(View&)> edit) { core_.ledger.Edit(edit); });
    return absl::OkStatus();
  });
  if (status.ok()) return status;
  Retract(sequence);
  return queued ? WithOutcomeUnknown(status) : status;
}

// The memtable may hold part of the commit, so nothing may follow it in this memtable or this log.
void Committer::Retract(Sequence sequence) {
  journal_.log()->FailFrom(sequence);
  core_.timeline.Withdraw(sequence);
}

absl::Status Committer::Flush() {
  {
    const std::lock_guard lock(mutex_);
    if (closed_) return DatabaseClosed();
    WT_RETURN_IF_ERROR(journal_.broken() ? journal_.Settle() : journal_.Seal());
  }
  return journal_.FlushSealed();
}

absl::StatusOr<bool> Committer::FlushIfDue() {
  constexpr Duration kLongestInMemory = std::chrono::minutes(10);
  const bool broken = journal_.broken();
  if (!broken && journal_.behind()) {
    WT_RETURN_IF_ERROR(journal_.FlushSealed());
    return true;
  }
  std::shared_ptr<const View> view = core_.ledger.Current();
  if (view == nullptr) return DatabaseClosed();
  const Memtable& memtable = *view->memtables.front();
  const bool due =
      !memtable.empty() &&
      (reserve_.is_short() ||
       SaturatingAdd(memtable.first_time(), kLongestInMemory) <= core_.timeline.Peek().trusted ||
       memtable.read_debt() >= std::max<uint64_t>(memtable.bytes_used() / 4, kMinReadDebt));
  view.reset();
  if (!due && !broken) return false;
  WT_RETURN_IF_ERROR(Flush());
  return true;
}

void Committer::TrimReserve() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || closed_) return;
  const std::shared_ptr<const View> view = core_.ledger.Current();
  if (view->memtables.size() == 1 && view->memtables.front()->empty()) reserve_.Fit();
}

absl::Status Committer::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  return journal_.Settle();
}

absl::Status Committer::AwaitLog(Log& log, Sequence sequence, bool sync) {
  absl::Status status = log.Await(sequence, sync);
  if (status.ok()) [[likely]]
    return status;
  core_.timeline.Withdraw(sequence);
  return WithOutcomeUnknown(status);
}

// The ticks of a batch lie after its stamp. Were the call to return before the clock has passed
// them, they would hide the caller's next write, if that has the clock's time for its timestamp.
void Committer::AwaitLastTick(Timestamp last_tick, Duration span) {
  const Duration left = last_tick - core_.timeline.Peek().moment.time;
  if (left >= Duration::zero()) core_.executor->Pause(std::min(left, span) + kTick);
}

void Committer::HoldBack(Duration pause, bool compact) {
  const auto start = std::chrono::steady_clock::now();
  if (!compact || compactor_.busy() || !compactor_.Poll()) core_.executor->Pause(pause);
  core_.monitor.throttled_micros +=
      std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace widetable::internal
