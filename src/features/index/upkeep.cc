#include "features/index/upkeep.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/api/backend.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "features/index/backlog.h"
#include "features/index/reconciler.h"
#include "features/index/turn.h"
#include "widetable/database.h"
#include "widetable/gc_rule.h"
#include "widetable/mutation.h"
#include "widetable/schema.h"

namespace widetable::internal {
namespace {

// Records about other columns cost little, but not nothing.
constexpr size_t kRecordsPerStep = 10 * kRowsPerStep;

// The indexed table at one moment.
struct Source {
  Table table;
  TableSchema schema;
};

absl::StatusOr<Source> TakeSource(const OpenIndex& index) {
  WT_ASSIGN_OR_RETURN(const Snapshot snapshot, index.database.TakeSnapshot());
  WT_ASSIGN_OR_RETURN(Table table, snapshot.OpenTable(index.declaration.schema.table));
  WT_ASSIGN_OR_RETURN(TableSchema schema, table.GetSchema());
  return Source{std::move(table), std::move(schema)};
}

// One bounded piece of index maintenance. Progress is saved after the writes that it covers, and
// recovery restores a prefix of the commits, so a crash only makes the next step repeat this one.
//
// A fill also follows the change stream as it goes. Otherwise a fill that took longer than the
// stream's retention would lose its position, and would restart forever.
class Step {
 public:
  Step(const OpenIndex& index, const Source& source, Progress& progress)
      : index_(index),
        source_(source),
        family_(source.schema.FindFamily(index.schema().family)),
        reconciler_(index, family_ != nullptr ? &source.table : nullptr),
        progress_(progress) {}

  // Returns whether the index now reflects everything before its position.
  absl::StatusOr<bool> Run() {
    // Reading records is also what checks that the position is of this stream.
    const bool follows = !progress_.dropped;
    if (follows) WT_RETURN_IF_ERROR(Follow());
    for (std::optional<RowRange>* rows : {&progress_.dropped, &progress_.unread}) {
      if (!*rows) continue;
      WT_ASSIGN_OR_RETURN(*rows, reconciler_.ReconcileSome(**rows));
    }
    progress_.filled |= !progress_.unread;
    WT_RETURN_IF_ERROR(WriteProgress(index_, progress_));
    return follows && !progress_.dropped && !progress_.unread;
  }

 private:
  absl::Status Follow() {
    const IndexSchema& column = index_.declaration.schema;
    WT_ASSIGN_OR_RETURN(const ChangeToken end, source_.table.CurrentChangeToken());
    if (WasClockSetBack(progress_, end)) return StartAgain();

    ChangeToken reached = progress_.position;
    std::vector<std::string> keys;
    size_t count = 0;
    for (const absl::StatusOr<ChangeRecord>& record :
         source_.table.ReadChanges({.start = reached})) {
      if (!record.ok()) return LostThePlace(record.status()) ? StartAgain() : record.status();
      using Kind = ChangeRecord::Kind;
      if (record->kind == Kind::kSchemaChange &&
          Upsets(record->schema_change, column, progress_.lifetime)) {
        return StartAgain();
      }
      if (record->kind == Kind::kMutation && Touches(record->mutation, column)) {
        keys.push_back(record->key);
      }
      if (record->kind == Kind::kDropRows) progress_.dropped = record->rows;
      reached = record->token;
      if (progress_.dropped || keys.size() == kRowsPerStep || ++count == kRecordsPerStep) break;
    }
    progress_.position = reached;
    return reconciler_.ReconcileKeys(std::move(keys));
  }

  // Starts a rebuild. The old entries are kept, so that queries still work while they are
  // corrected.
  absl::Status StartAgain() {
    if (!progress_.unread) progress_.whole_at = progress_.position.time();
    progress_.unread = RowRange::All();
    WT_ASSIGN_OR_RETURN(progress_.position, source_.table.CurrentChangeToken());
    progress_.lifetime = family_ != nullptr ? LifetimeUnder(family_->gc) : kForever;
    return SetLifetime(index_, progress_.lifetime);
  }

  const OpenIndex& index_;
  const Source& source_;
  const Family* const family_;
  const Reconciler reconciler_;
  Progress& progress_;
};

absl::StatusOr<Source> TakeSourceWithStream(const OpenIndex& index) {
  WT_ASSIGN_OR_RETURN(Source source, TakeSource(index));
  if (source.schema.change_stream) return source;
  WT_ASSIGN_OR_RETURN(const Table table, index.database.OpenTable(source.table.name()));
  WT_RETURN_IF_ERROR(EnsureStream(table));
  return TakeSource(index);
}

}  // namespace

absl::Status EnsureStream(const Table& table) {
  WT_ASSIGN_OR_RETURN(const TableSchema schema, table.GetSchema());
  if (schema.change_stream) return absl::OkStatus();
  return table.Alter(SchemaChange().SetChangeStream(ChangeStream()));
}

absl::StatusOr<ChangeToken> CatchUp(const OpenIndex& index, const CatchUpOptions& options) {
  using Clock = std::chrono::steady_clock;
  // So that the deadline cannot overflow.
  constexpr std::chrono::milliseconds kLongestWait = std::chrono::years(100);
  const Clock::time_point deadline =
      Clock::now() + std::clamp(options.timeout.value_or(kLongestWait), {}, kLongestWait);
  const std::string identity = index.declaration.created.ToString().append(index.store.name());

  std::optional<ChangeToken> goal;
  do {
    const Turn turn(identity);
    if (!turn.Wait(deadline, options.stop) || options.stop.stop_requested()) break;
    if (!index.schema().asynchronous) {
      WT_ASSIGN_OR_RETURN(const bool done, Access::BackendOf(index.store).AdvanceIndex());
      if (done) return ChangeToken();
      continue;
    }
    WT_ASSIGN_OR_RETURN(Progress progress, ReadProgress(index));
    WT_ASSIGN_OR_RETURN(const Source source, TakeSourceWithStream(index));
    if (!goal) {
      WT_ASSIGN_OR_RETURN(goal, source.table.CurrentChangeToken());
    }
    WT_ASSIGN_OR_RETURN(const bool whole, Step(index, source, progress).Run());
    if (whole && progress.position >= *goal) return progress.position;
  } while (Clock::now() < deadline);

  if (options.stop.stop_requested()) {
    return absl::CancelledError(index.Title() + " was stopped before it had caught up");
  }
  return absl::DeadlineExceededError(index.Title() + " did not catch up within the timeout");
}

absl::StatusOr<IndexProgress> MeasureProgress(const OpenIndex& index) {
  using State = IndexProgress::State;
  if (!index.schema().asynchronous) {
    WT_ASSIGN_OR_RETURN(const bool filled, IsFilled(index.store));
    return IndexProgress{filled ? State::kCurrent : State::kFilling};
  }
  // Read the progress before taking the snapshot, so that the position cannot be ahead of the
  // snapshot.
  WT_ASSIGN_OR_RETURN(const Progress progress, ReadProgress(index));
  WT_ASSIGN_OR_RETURN(const Source source, TakeSource(index));
  // The database's time is available only from a change token. If the table has no stream, use the
  // system clock.
  const absl::StatusOr<ChangeToken> end = source.table.CurrentChangeToken();
  const Timestamp now = end.ok() ? end->time() : Now();
  const auto since = [now](State state, Timestamp time) {
    return IndexProgress{state, std::max(now, time) - time};
  };

  if (progress.unread) {
    return since(progress.filled ? State::kRebuilding : State::kFilling, progress.whole_at);
  }
  ChangeReader changes = source.table.ReadChanges({.start = progress.position});
  const absl::StatusOr<ChangeRecord>& next = *changes.begin();
  if (!source.schema.change_stream || LostThePlace(next.status())) {
    return since(State::kRebuilding, progress.position.time());
  }
  WT_RETURN_IF_ERROR(next.status());
  if (progress.dropped) return since(State::kBehind, progress.position.time());
  if (next->kind != ChangeRecord::Kind::kHeartbeat) return since(State::kBehind, next->time);
  return IndexProgress{State::kCurrent};
}

}  // namespace widetable::internal
