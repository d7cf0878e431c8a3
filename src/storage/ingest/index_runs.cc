#include "storage/ingest/index_runs.h"

#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "common/base/status.h"
#include "storage/indexing/entry_packer.h"
#include "storage/indexing/indexed_row.h"
#include "storage/indexing/uniqueness.h"
#include "storage/ingest/row_sorter.h"
#include "storage/read/row_merger.h"

namespace widetable::internal {
namespace {

absl::Status ForEachKey(const Run& run, const TableState& table, const std::atomic<bool>& closed,
                        absl::FunctionRef<absl::Status(std::string_view key)> visit) {
  ReadContext context{.fill_cache = false, .scans = true};
  RowMerger rows(/*reversed=*/false, /*families=*/nullptr, context);
  rows.Reset({});
  rows.Add(run);
  for (RowFold row(FoldRules::ForReading(table.definition, kFirstTime), context); rows.Next(row);) {
    if (closed) return DatabaseClosed();
    WT_RETURN_IF_ERROR(visit(row.key()));
  }
  return context.status;
}

// The table with `run` on top of its runs. No memtable may have a row that the run has.
absl::StatusOr<TableState> WithRun(TableState table, Run run) {
  run.order = run.epoch = kLastSequence;
  const TableFlush flush{table.id(), std::move(run)};
  for (std::shared_ptr<const Tablet>& tablet : table.tablets) {
    WT_ASSIGN_OR_RETURN(tablet, WithFlush(tablet, flush));
  }
  return table;
}

}  // namespace

absl::Status IndexRuns::Build(const Run& rows) {
  Unlock();
  runs_.clear();
  {
    const std::shared_ptr<const View> view = context_.versions.Current();
    if (view == nullptr) return DatabaseClosed();
    definitions_ = DefinitionsIn(*view);
    if (view->IndexesOf(table_).empty() || rows.slices.empty()) return absl::OkStatus();
    WT_RETURN_IF_ERROR(Lock(*view, rows));
  }
  WT_RETURN_IF_ERROR(context_.committer.Flush());
  const Reading now = context_.versions.ReadNow();
  if (now.view == nullptr) return DatabaseClosed();
  if (!IsRightFor(*now.view)) {
    // The view could change back, if a new index is dropped again.
    lock_->End();
    return absl::OkStatus();
  }

  const Moment timeless{now.moment.sequence, kBeforeAllExpiry};
  const TableState& table = *now.view->Find(table_);
  WT_ASSIGN_OR_RETURN(const TableState loaded, WithRun(table, rows));
  for (const TableState* index : now.view->IndexesOf(table_)) {
    WT_ASSIGN_OR_RETURN(const Run run, WriteEntries(*index, rows, {now.view, &table, timeless},
                                                    {now.view, &loaded, timeless}));
    runs_.push_back({index->id(), run});
    if (!index->definition.index->unique) continue;

    WT_ASSIGN_OR_RETURN(const TableState updated, WithRun(*index, run));
    const Moment moment{now.moment.sequence, TimeForUniqueness(now.moment.time, now.trusted)};
    const TableReading table_after{now.view, &loaded, moment};
    const TableReading index_after{now.view, &updated, moment};
    DuplicateFinder duplicates(table_after, index_after);
    WT_RETURN_IF_ERROR(ForEachKey(run, *index, context_.gate.closed(),
                                  [&](std::string_view code) { return duplicates.Check(code); }));
    WT_RETURN_IF_ERROR(duplicates.result());
  }
  return absl::OkStatus();
}

bool IndexRuns::IsRightFor(const View& view) const {
  if (lock_ == nullptr && definitions_.size() == 1) return view.IndexesOf(table_).empty();
  return definitions_ == DefinitionsIn(view) && (lock_ == nullptr || lock_->held());
}

IndexRuns::Definitions IndexRuns::DefinitionsIn(const View& view) const {
  const TableState* table = view.Find(table_);
  Definitions definitions = {{table_, table != nullptr ? table->definition.revision : 0}};
  for (const TableState* index : view.IndexesOf(table_))
    definitions.emplace_back(index->id(), index->definition.revision);
  return definitions;
}

absl::Status IndexRuns::Lock(const View& view, const Run& rows) {
  KeySet keys;
  keys.Add(table_, KeyRange{rows.slices.front().start, rows.slices.back().end});
  for (const TableState* index : view.IndexesOf(table_)) {
    if (index->definition.index->unique) keys.Add(index->id(), KeyRange());
  }
  // It is older than any other writer, and never idle.
  lock_ = std::make_shared<RangeLock>(std::move(keys), SteadyTime::min(), std::nullopt);
  return context_.committer.Lock(lock_);
}

void IndexRuns::Unlock() {
  if (lock_ != nullptr) std::exchange(lock_, nullptr)->End();
}

absl::StatusOr<Run> IndexRuns::WriteEntries(const TableState& index, const Run& rows,
                                            const TableReading& before,
                                            const TableReading& after) const {
  const IndexedColumn& column = *index.definition.index;
  RowSorter sorter(context_, index.id());
  EntryPacker packer;
  const auto add = [&](std::string_view row, const PackedMutation& mutation) {
    sorter.Add(HashedKey(row), mutation);
  };
  WT_RETURN_IF_ERROR(ForEachKey(
      rows, *before.table, context_.gate.closed(), [&](std::string_view key) -> absl::Status {
        const HashedKey hashed(key);
        WT_ASSIGN_OR_RETURN(const auto old_cell, IndexedRow(before, hashed, column).Newest());
        WT_ASSIGN_OR_RETURN(const auto new_cell, IndexedRow(after, hashed, column).Newest());
        if (old_cell != new_cell)
          packer.Change(column, key, old_cell, new_cell, /*takes_commit_time=*/false, add);
        return sorter.full() ? sorter.Spill(index.definition) : absl::OkStatus();
      }));
  return sorter.Finish(index);
}

}  // namespace widetable::internal
