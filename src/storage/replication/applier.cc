#include "storage/replication/applier.h"

#include <algorithm>
#include <chrono>
#include <memory>

#include "absl/time/time.h"
#include "common/base/status.h"
#include "common/model/schema.h"
#include "storage/backfill/backfill.h"
#include "storage/commit/replication_rules.h"
#include "storage/replication/repair.h"

namespace widetable::internal {
namespace {

bool HoldsRows(const JournalEntry& entry) { return entry.head().kind == EntryHead::Kind::kRows; }

// `in` is just after the entry's head.
absl::StatusOr<CatalogChange> ChangeOf(const View& view, EntryHead head, ByteReader& in) {
  Membership membership = *view.membership();
  if (head.version != After(membership.roster.version)) return MalformedEntry();
  if (head.kind == EntryHead::Kind::kRoster) {
    membership.roster = Roster::Read(in);
    return MembershipChange(view, std::move(membership));
  }
  CatalogChange change;
  if (head.kind == EntryHead::Kind::kDrop) {
    const TableState* table = view.Find(in.Sized());
    if (table == nullptr || table == view.journal) return MalformedEntry();
    change.edit.table = table->id();
  } else {
    WT_ASSIGN_OR_RETURN(const SharedTable shared, SharedTable::Read(in));
    if (const TableState* table = view.Find(shared.definition.name)) {
      WT_ASSIGN_OR_RETURN(change, AlterationOf(view, table->definition, ReadSteps(in)));
    } else {
      WT_ASSIGN_OR_RETURN(change.edit.definition, shared.PlaceIn(view));
      change.edit.table = change.edit.definition->id;
    }
  }
  change.journal = JournalAfter(view, change);
  return change;
}

// An asynchronous index is this cluster's own, and may have outlived the leader's of that name.
absl::Status MakeWayForIndex(const SharedParts& parts, const JournalEntry& entry) {
  ByteReader in(entry.bytes);
  if (EntryHead::Read(in).kind != EntryHead::Kind::kDefine) return absl::OkStatus();
  WT_ASSIGN_OR_RETURN(const SharedTable shared, SharedTable::Read(in));
  WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts));
  const TableState* other = journal.view().Find(shared.definition.name);
  if (shared.definition.index == nullptr || other == nullptr) return absl::OkStatus();
  return ChangeCatalogAsReplica(
      parts, [other](const View& /*view*/) { return CatalogChange{{other->id()}}; });
}

}  // namespace

absl::Status AddChange(BatchBuilder& builder, std::string_view table, const ChangeRecord& record) {
  const TableState* state = builder.view().Find(table);
  if (state == nullptr) return MalformedEntry();
  if (builder.basis().needs_stamp()) return absl::OkStatus();
  if (record.kind == ChangeRecord::Kind::kDropRows)
    return builder.DropRows(*state, KeyRange::Of(record.rows));
  return builder.Mutate(*state, HashedKey(record.key), record.mutation);
}

absl::Status CheckNotAhead(const CommitClock& clock, Timestamp time) {
  const Duration ahead = time - clock.ReadClock();
  if (!clock.uses_system_clock() || ahead <= kGreatestSkew) return absl::OkStatus();
  return FailedPrecondition(
      "the peer's time is %s ahead of this cluster's clock, and more than a minute is refused; "
      "correct the clock that is wrong",
      absl::FormatDuration(absl::FromChrono(std::chrono::round<std::chrono::seconds>(ahead))));
}

absl::StatusOr<bool> Applier::Apply(std::vector<JournalEntry> entries) {
  bytes_searched_ = 0;
  bool several_primaries = false;
  {
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
    WT_ASSIGN_OR_RETURN(const Positions positions, journal.ReadPositions());
    std::erase_if(entries, [&positions](const JournalEntry& entry) {
      return entry.id.time <= PositionOf(positions, entry.id.origin);
    });
    several_primaries = journal.membership().roster.several_primaries;
  }
  const auto ahead = std::ranges::partition_point(entries, [this](const JournalEntry& entry) {
    return CheckNotAhead(parts_->clock, entry.id.time).ok();
  });
  for (auto next = entries.begin(); next != ahead;) {
    const auto end_of_rows = std::ranges::find_if_not(next, ahead, HoldsRows);
    if (end_of_rows != next) {
      const std::span<const JournalEntry> rows(next, end_of_rows);
      WT_RETURN_IF_ERROR(several_primaries ? ApplyOutOfTurn(rows) : ApplyInTurn(rows));
      next = end_of_rows;
      continue;
    }
    WT_RETURN_IF_ERROR(ApplyToCatalog(*next++));
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
    several_primaries = journal.membership().roster.several_primaries;
  }
  if (ahead != entries.end()) WT_RETURN_IF_ERROR(CheckNotAhead(parts_->clock, ahead->id.time));
  return !entries.empty();
}

// Each entry becomes one commit with the same time, so snapshots and streams are as the primary's.
absl::Status Applier::ApplyInTurn(std::span<const JournalEntry> entries) {
  const auto builder = std::make_unique<BatchBuilder>();
  for (const JournalEntry& entry : entries) {
    WT_RETURN_IF_ERROR(Commit(*builder, {&entry, 1}, [&] {
      return entry.ForEachChange([&](std::string_view table, const ChangeRecord& record) {
        return AddChange(*builder, table, record);
      });
    }));
  }
  return absl::OkStatus();
}

absl::Status Applier::ApplyOutOfTurn(std::span<const JournalEntry> entries) {
  Repair repair;
  {
    WT_ASSIGN_OR_RETURN(const Journal journal, Journal::Read(parts_));
    WT_RETURN_IF_ERROR(repair.Prepare(entries, journal));
  }
  bytes_searched_ += repair.bytes_searched();
  const auto builder = std::make_unique<BatchBuilder>();
  return Commit(*builder, entries, [&] {
    // Only under the commit lock is it known which of this cluster's own commits come first.
    if (builder->stamp())
      return repair.AddTo(*builder,
                          Journal(parts_, builder->basis().ReadTable(*builder->view().journal)));
    builder->basis().RequireStamp();
    return absl::OkStatus();
  });
}

absl::Status Applier::Commit(BatchBuilder& builder, std::span<const JournalEntry> entries,
                             absl::FunctionRef<absl::Status()> prepare) {
  WT_ASSIGN_OR_RETURN(Committer* const committer, CommitterOf(parts_));
  builder.Replay();
  // Whatever this cluster commits afterwards then has a later id.
  builder.set_least_time(entries.back().id.time);
  WT_RETURN_IF_ERROR(committer->Commit(builder, {}, [&]() -> absl::Status {
    WT_RETURN_IF_ERROR(prepare());
    if (builder.basis().needs_stamp()) return absl::OkStatus();
    for (const JournalEntry& entry : entries)
      builder.batch().WriteEntry(builder.view().journal->id(), entry.id, entry.bytes);
    return absl::OkStatus();
  }));
  RemoveEntriesOf(parts_, builder.indexes().TakeDropped(), [] {});
  return absl::OkStatus();
}

absl::Status Applier::ApplyToCatalog(const JournalEntry& entry) {
  WT_RETURN_IF_ERROR(MakeWayForIndex(parts_, entry));
  return ChangeCatalogAsReplica(
      parts_, [&entry](const View& view) -> absl::StatusOr<CatalogChange> {
        ByteReader in(entry.bytes);
        const EntryHead head = EntryHead::Read(in);
        WT_ASSIGN_OR_RETURN(CatalogChange change, ChangeOf(view, head, in));
        if (!in.done()) return MalformedEntry();
        change.entry = entry.bytes;
        change.entry_id = entry.id;
        change.least_time = entry.id.time;
        return change;
      });
}

}  // namespace widetable::internal
