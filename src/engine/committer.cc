#include "engine/committer.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/executor.h"
#include "base/ids.h"
#include "base/status.h"
#include "base/threads.h"
#include "compaction/compactor.h"
#include "compaction/core.h"
#include "engine/batch.h"
#include "engine/budget.h"
#include "engine/commit_record.h"
#include "engine/table_reading.h"
#include "engine/throttle.h"
#include "memtable/memtable.h"
#include "model/time.h"
#include "tablet/view.h"
#include "wal/log.h"
#include "wal/timeline.h"
#include "widetable/table.h"

namespace widetable::internal {

Committer::Committer(Core& core, MemtableMaker memtables, Compactor& compactor,
                     ChangeSignal& signal)
    : core_(core),
      compactor_(compactor),
      signal_(signal),
      memtable_capacity_(memtables.capacity()),
      journal_(core, std::move(memtables)),
      batch_(core.load) {}

absl::Status Committer::Commit(const TableName& table, const WriteOptions& options,
                               absl::FunctionRef<absl::Status(Batch&)> build) {
  std::unique_lock lock = LockPatiently(mutex_);
  if (closed_) return DatabaseClosed();
  WT_RETURN_IF_ERROR(journal_.MakeRoom());
  const Moment commit = core_.timeline.Begin();
  std::shared_ptr<const View> view = core_.ledger.Current();
  const View& state = *view;
  const TableState* found = state.Find(table.id);
  batch_.Start(std::move(view), found, commit);
  const size_t filled = batch_.memtable().filled();
  absl::Status built = found != nullptr ? build(batch_) : TableDropped(table.name);
  const bool streamed = batch_.RecordChanges();

  const std::shared_ptr<Log> log = journal_.log();
  const bool logged = !batch_.empty();
  if (logged) {
    batch_.memtable().CountLogged(batch_.size());
    log->Append(commit, batch_.record(), options.sync);
  } else {
    core_.timeline.Abandon();
  }
  const Duration pause = PauseFor(state, memtable_capacity_, filled, batch_.memtable().filled());
  const bool too_many_runs = state.max_runs >= kTooManyRuns;
  batch_.End();
  lock.unlock();

  const Sequence awaited = logged ? commit.sequence : Before(commit.sequence);
  WT_RETURN_IF_ERROR(Await(*log, awaited, options.sync && built.ok(), logged));
  core_.timeline.Publish(awaited);
  if (streamed) signal_.Raise();
  if (pause > Duration::zero()) HoldBack(pause, too_many_runs);
  return built;
}

absl::Status Committer::ChangeCatalog(
    absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide) {
  const std::lock_guard lock(mutex_);
  if (closed_) return DatabaseClosed();
  WT_ASSIGN_OR_RETURN(CatalogChange change, decide(*core_.ledger.Current()));
  WT_RETURN_IF_ERROR(journal_.MakeRoom());
  // Retired rules bind whole memtables.
  if (change.retired != nullptr || ChangesRetention(*core_.ledger.Current(), change.edit)) {
    WT_RETURN_IF_ERROR(journal_.Seal());
  }

  const Moment commit = core_.timeline.Begin();
  std::shared_ptr<const View> before = core_.ledger.Current();
  batch_.Start(before, before->Find(change.edit.table), commit);
  batch_.NoteSchemaChange(change.steps);
  batch_.RecordChanges();
  if (change.edit.definition && change.retired != nullptr) {
    change.edit.definition->retired.push_back({commit, change.retired});
  }
  std::vector<TableEdit> edits = WithStreamTable(*before, std::move(change.edit), commit);
  before.reset();
  for (const TableEdit& edit : edits) {
    if (edit.definition) {
      AppendTableDefined(batch_.record(), *edit.definition);
    } else {
      AppendTableDropped(batch_.record(), edit.table);
    }
  }
  batch_.memtable().CountLogged(batch_.size());
  journal_.log()->Append(commit, batch_.record(), /*sync=*/true);
  batch_.End();
  WT_RETURN_IF_ERROR(Await(*journal_.log(), commit.sequence, /*sync=*/true, /*logged=*/true));

  // A read with the new view sees all earlier commits, and one with the old view no later time.
  core_.timeline.Publish(Before(commit.sequence));
  core_.ledger.Edit([&](View& view) {
    view.catalog_changed = commit.sequence;
    for (TableEdit& edit : edits) {
      edit.definition ? view.Define(*std::move(edit.definition)) : view.Drop(edit.table);
      view.PruneRetired(edit.table);
    }
  });
  core_.timeline.Publish(commit.sequence);
  signal_.Raise();
  core_.executor->Wake();
  return absl::OkStatus();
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
      (SaturatingAdd(memtable.first_time(), kLongestInMemory) <= core_.timeline.Peek() ||
       memtable.read_debt() >= std::max<uint64_t>(memtable.bytes_used() / 4, kMinReadDebt));
  view.reset();
  if (!due && !broken) return false;
  WT_RETURN_IF_ERROR(Flush());
  return true;
}

absl::Status Committer::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  absl::Status status = journal_.Settle();
  journal_.Close();
  return status;
}

absl::Status Committer::Await(Log& log, Sequence sequence, bool sync, bool logged) {
  absl::Status status = log.Await(sequence, sync);
  if (status.ok() || !logged) [[likely]]
    return status;
  core_.timeline.Withdraw(sequence);
  return OutcomeUnknown(status);
}

void Committer::HoldBack(Duration pause, bool compact) {
  const auto start = std::chrono::steady_clock::now();
  if (!compact || compactor_.busy() || !compactor_.Poll()) core_.executor->Pause(pause);
  core_.monitor.throttled_micros +=
      std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace widetable::internal
