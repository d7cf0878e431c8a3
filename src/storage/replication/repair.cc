#include "storage/replication/repair.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/hash.h"
#include "common/base/status.h"
#include "common/model/access.h"
#include "common/model/key_range.h"

namespace widetable::internal {
namespace {

using OperationKind = RowOperation::Kind;

bool IsDrop(const ChangeRecord& record) { return record.kind == ChangeRecord::Kind::kDropRows; }

bool IsInput(const RowOperation& operation) { return operation.kind == OperationKind::kAddToCell; }

uint64_t HashOfCell(std::string_view key, const RowOperation& set) {
  return Hash(key) + 3 * Hash(set.qualifier) + Micros(*set.timestamp);
}

}  // namespace

Mutation Only(const Mutation& mutation, absl::FunctionRef<bool(const RowOperation&)> wanted) {
  Mutation kept;
  for (const RowOperation& one : mutation.operations()) {
    if (!wanted(one)) continue;
    if (one.kind == OperationKind::kSet)
      kept.Set(one.family, one.qualifier, one.value, one.timestamp);
    if (one.kind == OperationKind::kAddToCell)
      kept.MergeToCell(one.family, one.qualifier, one.value, *one.timestamp);
    if (one.kind == OperationKind::kDeleteColumn)
      kept.DeleteColumn(one.family, one.qualifier, one.range);
    if (one.kind == OperationKind::kDeleteFamily) kept.DeleteFamily(one.family);
    if (one.kind == OperationKind::kDeleteRow) kept.DeleteRow();
  }
  return kept;
}

bool StillApplies(const RowOperation& operation, GroupVersion version, const TableDefinition& table,
                  const Membership& membership) {
  return operation.kind == OperationKind::kDeleteRow ||
         (table.rules->Find(operation.family) != nullptr &&
          membership.BirthOf(table.name, operation.family) <= version);
}

// Adds the changes of one table to a batch.
class Repair::Pass {
 public:
  Pass(BatchBuilder& builder, const TableState& table) : builder_(builder), table_(table) {}

  // `changes` are in order.
  absl::Status Run(std::span<const Change* const> changes) {
    repeats_ = !std::ranges::all_of(changes, &Change::is_new);
    for (const Change* change : changes) {
      if (change->version < membership().BirthOf(table_.definition.name)) continue;
      WT_RETURN_IF_ERROR(IsDrop(change->record) ? Drop(*change) : Mutate(*change));
    }
    return absl::OkStatus();
  }

 private:
  const Membership& membership() const { return *builder_.view().membership(); }

  absl::Status Drop(const Change& change) {
    const KeyRange range = KeyRange::Of(change.record.rows);
    if (change.is_new) {
      dropped_.push_back(range);
      return builder_.DropRows(table_, range);
    }
    for (auto key = rewritten_.lower_bound(range.start);
         key != rewritten_.end() && range.Contains(*key); ++key)
      WT_RETURN_IF_ERROR(builder_.Mutate(table_, HashedKey(*key), Mutation().DeleteRow()));
    return absl::OkStatus();
  }

  absl::Status Mutate(const Change& change) {
    const std::string_view key = change.record.key;
    if (!change.is_new && !IsRewritten(key)) return absl::OkStatus();
    if (repeats_ && !std::ranges::all_of(change.record.mutation.operations(), IsInput))
      rewritten_.insert(key);
    if (change.is_new && change.version == membership().roster.version)
      return builder_.Mutate(table_, HashedKey(key), change.record.mutation);
    // What was written to a family that has since been dropped went with it.
    const Mutation rest = Only(change.record.mutation, [&](const RowOperation& one) {
      return (change.is_new || !IsInput(one)) &&
             StillApplies(one, change.version, table_.definition, membership());
    });
    return rest.empty() ? absl::OkStatus() : builder_.Mutate(table_, HashedKey(key), rest);
  }

  bool IsRewritten(std::string_view key) const {
    return rewritten_.contains(key) || std::ranges::any_of(dropped_, [key](const KeyRange& range) {
             return range.Contains(key);
           });
  }

  BatchBuilder& builder_;
  const TableState& table_;
  bool repeats_ = false;
  // What the batch has changed so far, where that may have undone a later change.
  std::set<std::string_view> rewritten_;
  std::vector<KeyRange> dropped_;
};

absl::Status Repair::Prepare(std::span<const JournalEntry> entries, const Journal& journal) {
  for (const JournalEntry& entry : entries) {
    WT_RETURN_IF_ERROR(entry.ForEachChange([&](std::string_view table, ChangeRecord& record) {
      if (changes_.empty()) first_ = entry.id;
      touched_[std::string(table)].Note(record);
      changes_.push_back({entry.id, entry.head().version, true, std::string(table), record});
      return absl::OkStatus();
    }));
  }
  if (changes_.empty()) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(Positions after, journal.ReadPositions());
  const Origin self = journal.membership().self.origin;
  own_searched_[self] = std::max(PositionOf(after, self), first_.time - kTick);
  for (auto& [origin, time] : after) time = first_.time - kTick;
  return Search(journal, after, changes_);
}

void Repair::Touched::Note(const ChangeRecord& late) {
  if (IsDrop(late)) dropped.push_back(late.rows);
  for (const RowOperation& one : late.mutation.operations()) {
    if (IsInput(one)) continue;
    rows[late.key] |= one.kind != OperationKind::kSet;
    if (one.kind == OperationKind::kSet) cells.insert(HashOfCell(late.key, one));
  }
}

bool Repair::Touched::MustRepeat(const ChangeRecord& later) {
  if (IsDrop(later)) {
    for (auto& [key, repeats] : rows) repeats |= KeyRange::Of(later.rows).Contains(key);
    return true;
  }
  const auto row = rows.find(later.key);
  const bool was_dropped = std::ranges::any_of(
      dropped, [&later](const RowRange& range) { return KeyRange::Of(range).Contains(later.key); });
  if (row == rows.end() && !was_dropped) return false;
  bool overwrites = false;
  for (const RowOperation& one : later.mutation.operations()) {
    if (IsInput(one)) continue;
    overwrites = true;
    if (row != rows.end())
      row->second |= one.kind != OperationKind::kSet || cells.contains(HashOfCell(later.key, one));
  }
  return overwrites && (was_dropped || row->second);
}

absl::Status Repair::Search(const Journal& journal, const Positions& after,
                            std::vector<Change>& found) {
  // Well within what one commit can hold.
  constexpr uint64_t kMostRepeated = 256 << 20;
  uint64_t repeated = 0;
  return journal.ForEachEntry(after, [&](const JournalEntry& entry) -> absl::StatusOr<bool> {
    if (entry.id < first_) return true;
    bytes_searched_ += entry.bytes.size();
    WT_RETURN_IF_ERROR(entry.ForEachChange([&](std::string_view table, ChangeRecord& record) {
      const auto touched = touched_.find(table);
      if (touched == touched_.end() || !touched->second.MustRepeat(record)) return absl::OkStatus();
      repeated += sizeof(Change) + record.key.size() + Access::Operations(record.mutation).size();
      found.push_back({entry.id, entry.head().version, false, std::string(table), record});
      return absl::OkStatus();
    }));
    if (repeated <= kMostRepeated) return true;
    return absl::ResourceExhaustedError(
        "the peer's late commits change rows that have had more than 256 MiB of writes here since, "
        "which is too much to repeat in one "
        "commit; remove one of the two clusters, and let it join again");
  });
}

absl::Status Repair::AddTo(BatchBuilder& builder, const Journal& journal) {
  std::vector<Change> latest;
  WT_RETURN_IF_ERROR(Search(journal, own_searched_, latest));
  std::map<std::string_view, std::vector<const Change*>> by_table;
  for (const std::vector<Change>* changes : {&changes_, &latest}) {
    for (const Change& change : *changes) by_table[change.table].push_back(&change);
  }
  for (auto& [name, changes] : by_table) {
    const TableState* table = builder.view().Find(name);
    if (table == nullptr || !IsReplicated(table->definition.role)) continue;
    // The changes of one entry lie in one vector, in their order.
    std::ranges::sort(changes, {},
                      [](const Change* change) { return std::pair(change->entry, change); });
    WT_RETURN_IF_ERROR(Pass(builder, *table).Run(changes));
  }
  return absl::OkStatus();
}

}  // namespace widetable::internal
