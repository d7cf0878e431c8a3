#include "storage/backfill/backfill.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/base/out_of_memory.h"
#include "common/base/status.h"
#include "common/model/aggregate.h"
#include "common/model/index_keys.h"
#include "storage/indexing/index_table.h"
#include "storage/indexing/uniqueness.h"
#include "widetable/filter.h"

namespace widetable::internal {
namespace {

constexpr size_t kRowsPerCommit = 500;
constexpr size_t kPieceBytes = 64 << 10;
// The qualifiers in kPassFamily.
constexpr std::string_view kFillPass = "fill";
constexpr std::string_view kSweepPass = "sweep";
constexpr std::string_view kCheckPass = "check";

// An entry that an index has, or may need.
struct Candidate {
  std::string key;
  std::string code = {};
};

class Backfill {
 public:
  Backfill(const SharedParts& parts, TableName index) : parts_(parts), name_(std::move(index)) {}

  absl::StatusOr<bool> Advance() {
    WT_RETURN_IF_ERROR(Look());
    WT_ASSIGN_OR_RETURN(const Row state,
                        ReadRow(parts_->versions, parts_->meter, index_, kUpkeepRow, {}));
    const bool unchecked = state.Find(kPassFamily, kCheckPass).has_value();
    if (column().filled && state.cells().size() == (unchecked && Follows() ? 1 : 0)) return true;
    if (parts_->committer == nullptr) {
      if (column().filled) return true;
      return FailedPrecondition("the database was opened read-only");
    }
    if (!column().filled) {
      WT_RETURN_IF_ERROR(Fill(state.Find(kPassFamily, kFillPass).value_or("")));
    } else if (unchecked && !Follows()) {
      WT_RETURN_IF_ERROR(FinishFill());
    } else if (const auto place = state.Find(kPassFamily, kSweepPass)) {
      WT_ASSIGN_OR_RETURN(const std::optional<std::string> next, Sweep(*place));
      WT_RETURN_IF_ERROR(Remove({}, PlaceOf(kSweepPass, next)));
    } else {
      WT_RETURN_IF_ERROR(StartSweep(state));
    }
    return false;
  }

  absl::Status RemoveEntries(const DroppedRows& dropped, const IndexedColumn& indexed) {
    if (dropped.before.table->rules().Find(indexed.family) == nullptr) return absl::OkStatus();
    WT_ASSIGN_OR_RETURN(const auto rows, ScanRows(parts_, dropped.before, dropped.rows,
                                                  {.filter = NewestCell(indexed)}));
    std::vector<Candidate> stale;
    for (Row row; rows->Next(row);) {
      stale.push_back({std::string(row.key()), ValueCode(row.cells().front().value())});
      if (stale.size() == kRowsPerCommit) WT_RETURN_IF_ERROR(Remove(std::exchange(stale, {}), {}));
    }
    WT_RETURN_IF_ERROR(rows->status());
    return Remove(stale, {});
  }

  absl::Status SweepAll() {
    for (std::optional<std::string> next(kFirstEntry); next;) {
      WT_RETURN_IF_ERROR(Look());
      WT_ASSIGN_OR_RETURN(next, Sweep(*next));
    }
    return absl::OkStatus();
  }

  absl::Status RemoveNote(Sequence commit) {
    return Remove(
        {}, Mutation().DeleteColumn(kStaleFamily, BigEndian(static_cast<int64_t>(commit)).bytes()));
  }

 private:
  static Filter NewestCell(const IndexedColumn& indexed) {
    return Filter::Chain({Filter::Column(indexed.family, indexed.qualifier), Filter::Latest(1)});
  }

  static Mutation PlaceOf(std::string_view pass, const std::optional<std::string>& next) {
    return next ? Mutation().Set(kPassFamily, pass, *next, kFirstTime)
                : Mutation().DeleteColumn(kPassFamily, pass);
  }

  const IndexedColumn& column() const { return *index_.table->definition.index; }

  // Whether another cluster decides which writes are allowed.
  bool Follows() const {
    const Membership* membership = index_.view->membership();
    return membership != nullptr && !membership->leads();
  }

  absl::Status Look() {
    const Reading now = parts_->versions.ReadNow();
    if (now.view == nullptr) return DatabaseClosed();
    const TableState* index = now.view->Find(name_.id);
    if (index == nullptr) return parts_->refused_indexes.WhyGone(name_);
    now_ = TimeForUniqueness(now.moment.time, now.trusted);
    index_ = {now.view, index, {now.moment.sequence, kBeforeAllExpiry}};
    table_ = {now.view, now.view->Find(index->owner()), index_.moment};
    return absl::OkStatus();
  }

  // Calls `work` for each candidate, and commits that together with a change of the upkeep row.
  absl::Status Commit(
      std::span<const Candidate> candidates, const Mutation& upkeep,
      absl::FunctionRef<absl::Status(IndexUpdater&, const TableState&, const Candidate&)> work) {
    const auto builder = std::make_unique<BatchBuilder>();
    return parts_->committer->Commit(*builder, {}, [&]() -> absl::Status {
      WT_ASSIGN_OR_RETURN(const TableState* index, builder->Find(name_));
      for (const Candidate& candidate : candidates)
        WT_RETURN_IF_ERROR(work(builder->indexes(), *index, candidate));
      return upkeep.empty() ? absl::OkStatus()
                            : builder->Mutate(*index, HashedKey(kUpkeepRow), upkeep);
    });
  }

  absl::Status Remove(std::span<const Candidate> entries, const Mutation& upkeep) {
    return Commit(entries, upkeep,
                  [](IndexUpdater& updater, const TableState& index, const Candidate& entry) {
                    return updater.RemoveIfStale(index, HashedKey(entry.key), entry.code);
                  });
  }

  // A row that this scan does not see is written later, and so gets its entry from that write.
  absl::Status Fill(std::string_view start) {
    // Rows without the column count too, or one step could be a scan of the whole table.
    const Filter any_cell = Filter::Chain({Filter::CellsPerRowLimit(1), Filter::StripValue()});
    WT_ASSIGN_OR_RETURN(const auto scan, ScanRows(parts_, table_, RowRange::StartingAt(start),
                                                  {.filter = any_cell, .limit = kRowsPerCommit}));
    std::vector<Candidate> rows;
    for (Row row; scan->Next(row);) rows.push_back({std::string(row.key())});
    WT_RETURN_IF_ERROR(scan->status());
    std::optional<std::string> next;
    if (rows.size() == kRowsPerCommit) next = Successor(rows.back().key);
    WT_RETURN_IF_ERROR(
        Commit(rows, next ? PlaceOf(kFillPass, next) : Mutation(),
               [](IndexUpdater& updater, const TableState& index, const Candidate& row) {
                 return updater.AddEntry(index, HashedKey(row.key));
               }));
    return next ? absl::OkStatus() : FinishFill();
  }

  // Every row has its entry by now, so no write here can add a duplicate that this check misses.
  // One at a leader that is still filling can, so a follower checks again if it ever takes over.
  absl::Status FinishFill() {
    WT_RETURN_IF_ERROR(Look());
    const absl::Status unique = column().unique ? CheckUnique() : absl::OkStatus();
    // An index that has been in use is not given up. It waits until the duplicates are gone.
    if (!absl::IsAlreadyExists(unique) || column().emptied) WT_RETURN_IF_ERROR(unique);
    const bool checks_again = column().unique && Follows();
    index_ = table_ = {};
    if (checks_again) WT_RETURN_IF_ERROR(Remove({}, PlaceOf(kCheckPass, "")));
    if (!unique.ok()) parts_->refused_indexes.Add(name_.id, unique);
    WT_RETURN_IF_ERROR(
        parts_->committer->ChangeCatalog([&](const View& view) -> absl::StatusOr<CatalogChange> {
          const TableState* index = view.Find(name_.id);
          if (index == nullptr) return TableDropped(name_.name);
          if (!unique.ok()) return CatalogChange{{name_.id}};
          TableDefinition definition = index->definition;
          IndexedColumn filled = *definition.index;
          filled.filled = true;
          definition.index = std::make_shared<const IndexedColumn>(std::move(filled));
          return CatalogChange{{name_.id, std::move(definition)}};
        }));
    Mutation done = PlaceOf(kFillPass, std::nullopt);
    if (!checks_again) done.DeleteColumn(kPassFamily, kCheckPass);
    return unique.ok() ? Remove({}, done) : unique;
  }

  absl::Status CheckUnique() {
    index_.moment.time = table_.moment.time = now_;
    WT_ASSIGN_OR_RETURN(const auto scan, ScanRows(parts_, index_, RowRange::StartingAt(kFirstEntry),
                                                  {.filter = Filter::CellsPerRowLimit(2)}));
    DuplicateFinder duplicates(table_, index_);
    for (Row row; scan->Next(row);) {
      if (row.cells().size() > 1) WT_RETURN_IF_ERROR(duplicates.Check(row.key()));
    }
    WT_RETURN_IF_ERROR(scan->status());
    return duplicates.result();
  }

  // One sweep does for all the notes that there are when it starts.
  absl::Status StartSweep(const Row& state) {
    Mutation upkeep;
    for (const Cell& cell : state.cells().first(std::min(state.cells().size(), kRowsPerCommit))) {
      if (cell.family() == kPassFamily && cell.qualifier() == kCheckPass) continue;
      upkeep.DeleteColumn(cell.family(), cell.qualifier());
      if (cell.family() == kStaleFamily)
        upkeep.Set(kPassFamily, kSweepPass, kFirstEntry, kFirstTime);
    }
    return Remove({}, upkeep);
  }

  // Removes the stale entries among some from `start` on, and returns where to go on.
  absl::StatusOr<std::optional<std::string>> Sweep(std::string_view start) {
    WT_ASSIGN_OR_RETURN(const auto scan, ScanRows(parts_, index_, RowRange::StartingAt(start),
                                                  {.piece_bytes = kPieceBytes}));
    std::vector<Candidate> entries;
    std::optional<std::string> next;
    for (Row row; !next && scan->Next(row);) {
      const std::optional<std::string_view> code = CodeOfEntry(row.key());
      if (!code) return MalformedIndex(name_.name, "entry");
      for (const Cell& cell : row.cells()) {
        entries.push_back({std::string(row.key().substr(code->size())).append(cell.qualifier()),
                           std::string(*code)});
      }
      if (entries.size() < kRowsPerCommit) continue;
      WT_RETURN_IF_ERROR(Remove(std::exchange(entries, {}), {}));
      if (!row.continues()) next = Successor(row.key());
    }
    WT_RETURN_IF_ERROR(scan->status());
    WT_RETURN_IF_ERROR(Remove(entries, {}));
    return next;
  }

  const SharedParts& parts_;
  const TableName name_;
  // From the last Look.
  TableReading index_;
  TableReading table_;
  Timestamp now_;
};

absl::Status RemoveEntriesIn(const SharedParts& parts, std::span<const DroppedRows> dropped,
                             const TableDefinition& index) {
  Backfill backfill(parts, {index.id, index.name});
  for (const DroppedRows& drop : dropped) {
    if (drop.before.table->id() == index.owner)
      WT_RETURN_IF_ERROR(backfill.RemoveEntries(drop, *index.index));
  }
  return backfill.RemoveNote(dropped.front().commit);
}

// Returns the indexes for which it failed.
std::vector<TableName> RemoveEntriesInAll(const SharedParts& parts,
                                          std::span<const DroppedRows> dropped) {
  std::vector<TableName> failed;
  for (const TableState* index : dropped.front().before.view->indexes) {
    const auto is_of_owner = [index](const DroppedRows& drop) {
      return drop.before.table->id() == index->owner();
    };
    if (std::ranges::any_of(dropped, is_of_owner) &&
        !RemoveEntriesIn(parts, dropped, index->definition).ok())
      failed.push_back({index->id(), index->definition.name});
  }
  return failed;
}

}  // namespace

absl::StatusOr<bool> AdvanceIndex(const SharedParts& parts, const TableName& index) {
  return Backfill(parts, index).Advance();
}

void RemoveEntriesOf(const SharedParts& parts, std::vector<DroppedRows> dropped,
                     absl::FunctionRef<void()> free_space) noexcept {
  std::vector<TableName> failed;
  const Sequence commit = dropped.empty() ? Sequence{} : dropped.front().commit;
  if (!dropped.empty()) {
    CatchOutOfMemory([&] {
      failed = RemoveEntriesInAll(parts, dropped);
      return absl::OkStatus();
    }).IgnoreError();
  }
  dropped.clear();
  free_space();
  for (TableName& index : failed) {
    CatchOutOfMemory([&] {
      Backfill backfill(parts, std::move(index));
      WT_RETURN_IF_ERROR(backfill.SweepAll());
      return backfill.RemoveNote(commit);
    }).IgnoreError();
  }
}

}  // namespace widetable::internal
