#include "storage/commit/index_updater.h"

#include "common/base/status.h"
#include "common/model/aggregate.h"
#include "common/model/index_keys.h"
#include "storage/indexing/index_table.h"
#include "storage/indexing/uniqueness.h"

namespace widetable::internal {

absl::Status IndexUpdater::OnMutation(const TableState& table, const HashedKey& key,
                                      PackedMutation mutation) {
  const std::optional<Stamp>& stamp = basis_.stamp();
  const bool untimed = mutation.takes_commit_time && !stamp;
  if (mutation.takes_commit_time && stamp)
    mutation.fragment.base = table.rules().CellTime(stamp->commit.time + batch_.span());

  changes_.clear();
  std::optional<TableReading> reading;
  for (const TableState* index : basis_.view().IndexesOf(table.id())) {
    const IndexedColumn& column = *index->definition.index;
    if (!Touches(mutation, column)) continue;
    if (!reading) reading = basis_.ReadRow(table, key, kBeforeAllExpiry);
    if (basis_.needs_stamp()) return absl::OkStatus();

    IndexedRow row(*reading, key, column);
    WT_ASSIGN_OR_RETURN(std::optional<IndexedCell> before, row.Newest());
    // The commit's time is nearly always after that of the stored cell, so assume that it is.
    if (untimed) basis_.RequireTimeFrom(mutation.fragment.base = row.newest_time());
    row.Apply(mutation);
    WT_ASSIGN_OR_RETURN(std::optional<IndexedCell> after, row.Newest());
    if (!untimed && before == after) continue;
    if (after && column.unique) WT_RETURN_IF_ERROR(CheckUnique(*index, key.bytes, *after));
    changes_.push_back({index, std::move(before), std::move(after)});
  }
  for (const Change& change : changes_) Write(change, key.bytes, untimed);
  changes_.clear();
  return absl::OkStatus();
}

void IndexUpdater::OnDrop(const TableState& table, const KeyRange& range) {
  const auto indexes = basis_.view().IndexesOf(table.id());
  if (indexes.empty()) return;
  if (range.Covers({})) {
    for (const TableState* index : indexes) batch_.DropRows(index->definition, {kFirstEntry});
    return;
  }
  if (!basis_.stamp()) return basis_.RequireStamp();

  // If the process dies before the entries are gone, this note makes a later upkeep sweep them.
  const Moment commit = basis_.stamp()->commit;
  DroppedRows& dropped =
      dropped_.emplace_back(DroppedRows{basis_.ReadTable(table), range.ToOwned(), commit.sequence});
  dropped.before.moment = {std::min(dropped.before.moment.sequence, Before(commit.sequence)),
                           kBeforeAllExpiry};
  const BigEndian name(static_cast<int64_t>(commit.sequence));
  FragmentBuilder note;
  note.Add({.key = {kStaleFamily, name.bytes(), EntryKind::kCell, kFirstTime}});
  const PackedMutation packed{.fragment = note.Finish()};
  for (const TableState* index : indexes) batch_.WriteNote(index->definition, kUpkeepRow, packed);
}

absl::Status IndexUpdater::CheckDeferred() {
  checks_ = UniqueChecks::kEachMutation;
  for (const auto& [index, key] : std::exchange(deferred_, {})) {
    WT_ASSIGN_OR_RETURN(const std::optional<IndexedCell> cell,
                        ReadCell(*index, HashedKey(key), kBeforeAllExpiry));
    if (cell) WT_RETURN_IF_ERROR(CheckUnique(*index, key, *cell));
  }
  return absl::OkStatus();
}

absl::Status IndexUpdater::AddEntry(const TableState& index, const HashedKey& key) {
  WT_ASSIGN_OR_RETURN(std::optional<IndexedCell> cell, ReadCell(index, key, kBeforeAllExpiry));
  Write({&index, std::nullopt, std::move(cell)}, key.bytes, /*takes_commit_time=*/false);
  return absl::OkStatus();
}

absl::Status IndexUpdater::RemoveIfStale(const TableState& index, const HashedKey& key,
                                         std::string_view code) {
  WT_ASSIGN_OR_RETURN(const std::optional<IndexedCell> cell,
                      ReadCell(index, key, kBeforeAllExpiry));
  if (!cell || cell->code != code)
    Write({&index, IndexedCell{std::string(code)}, std::nullopt}, key.bytes, false);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<IndexedCell>> IndexUpdater::ReadCell(const TableState& index,
                                                                  const HashedKey& key,
                                                                  Timestamp time) {
  const std::optional<TableReading> reading =
      basis_.ReadRow(*basis_.view().Find(index.owner()), key, time);
  if (!reading) return std::nullopt;
  return IndexedRow(*reading, key, *index.definition.index).Newest();
}

absl::Status IndexUpdater::CheckUnique(const TableState& index, std::string_view key,
                                       const IndexedCell& cell) {
  if (checks_ == UniqueChecks::kNever) return absl::OkStatus();
  // A cell that has expired holds no value.
  const std::optional<Stamp>& stamp = basis_.stamp();
  const Timestamp now = stamp ? TimeForUniqueness(stamp->now, stamp->trusted) : kBeforeAllExpiry;
  if (!index.rules().KeepsEverywhere(cell.time, now)) return absl::OkStatus();
  const std::optional<TableReading> entries = basis_.ReadRow(index, HashedKey(cell.code), now);
  if (!entries) return absl::OkStatus();

  const auto check = [&](const EntryKey& entry) -> absl::StatusOr<bool> {
    const std::string_view holder = entry.qualifier;
    if (holder == key) return true;
    if (!basis_.stamp()) {
      basis_.RequireStamp();
      return false;
    }
    if (checks_ == UniqueChecks::kDeferred) {
      deferred_.push_back({&index, std::string(key)});
      return false;
    }
    WT_ASSIGN_OR_RETURN(const std::optional<IndexedCell> held,
                        ReadCell(index, HashedKey(holder), now));
    if (!held || held->value != cell.value) return true;
    return ValueTaken(basis_.view().Find(index.owner())->definition, *index.definition.index,
                      cell.value, key, holder);
  };
  constexpr uint64_t kMostWaste = 32;
  WT_ASSIGN_OR_RETURN(const uint64_t waste, ForEachEntry(*entries, cell.code, check));
  return waste > kMostWaste ? RewriteEntries(index, cell.code) : absl::OkStatus();
}

// Each former holder of a value leaves a tombstone or an expired entry in its row, which every
// later check would pass.
absl::Status IndexUpdater::RewriteEntries(const TableState& index, std::string_view code) {
  const std::optional<TableReading> entries = basis_.ReadRow(
      index, HashedKey(code), basis_.stamp() ? basis_.stamp()->trusted : kBeforeAllExpiry);
  if (!entries) return absl::OkStatus();
  FragmentBuilder cells;
  WT_RETURN_IF_ERROR(ForEachEntry(*entries, code, [&cells](const EntryKey& entry) {
                       cells.Add({.key = entry});
                       return true;
                     }).status());
  batch_.WriteRow(index.definition, code, {.deletes_row = true, .fragment = cells.Finish()});
  return absl::OkStatus();
}

void IndexUpdater::Write(const Change& change, std::string_view key, bool takes_commit_time) {
  const TableDefinition& index = change.index->definition;
  packer_.Change(*index.index, key, change.before, change.after, takes_commit_time,
                 [&](std::string_view row, const PackedMutation& mutation) {
                   batch_.WriteRow(index, row, mutation);
                 });
}

}  // namespace widetable::internal
