#include "storage/replication/journal.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "common/base/status.h"
#include "common/model/aggregate.h"
#include "storage/changes/records.h"
#include "widetable/limits.h"

namespace widetable::internal {
namespace {

// The entries of one origin.
struct OriginCursor {
  absl::Status Advance() {
    entry.bytes.clear();
    do {
      ended = !rows->Next(row);
      if (ended) return rows->status();
      for (const Cell& cell : row.cells()) entry.bytes.append(cell.value());
    } while (row.continues());
    const std::optional<EntryId> id = ParseJournalKey(row.key());
    if (!id) return MalformedEntry();
    entry.id = *id;
    return absl::OkStatus();
  }

  std::unique_ptr<RowStream> rows;
  Row row;
  JournalEntry entry;
  bool ended = false;
};

}  // namespace

void Advance(Positions& positions, const Positions& others) {
  for (const auto& [origin, time] : others) positions[origin] = std::max(positions[origin], time);
}

void AppendPositions(std::string& out, const Positions& positions) {
  AppendVarint(out, positions.size());
  for (const auto& [origin, time] : positions) {
    AppendFixed(out, origin);
    AppendTime(out, time);
  }
}

Positions ReadPositions(ByteReader& in) {
  Positions positions;
  for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left) {
    const auto origin = in.Fixed<Origin>();
    positions[origin] = ReadTime(in);
  }
  return positions;
}

absl::Status JournalEntry::ForEachChange(
    absl::FunctionRef<absl::Status(std::string_view, ChangeRecord&)> visit) const {
  ByteReader in(bytes);
  if (EntryHead::Read(in).kind != EntryHead::Kind::kRows) return absl::OkStatus();
  for (ChangeRecord record; !in.empty();) {
    const std::string_view table = in.Sized();
    for (ByteReader records(in.Sized()); !records.empty();) {
      if (!ReadRecord(records, id.time, {}, record) ||
          record.kind == ChangeRecord::Kind::kSchemaChange)
        return MalformedEntry();
      WT_RETURN_IF_ERROR(visit(table, record));
    }
  }
  return in.ok() ? absl::OkStatus() : MalformedEntry();
}

absl::StatusOr<Journal> Journal::Read(const SharedParts& parts) {
  const Reading now = parts->versions.ReadNow();
  if (now.view == nullptr) return DatabaseClosed();
  if (now.view->journal == nullptr) return FailedPrecondition("the database is not replicated");
  // Cells that have expired only by a clock that is in doubt may come back, so they are read.
  return Journal(parts, {now.view, now.view->journal, {now.moment.sequence, now.trusted}});
}

absl::StatusOr<std::unique_ptr<RowStream>> Journal::Scan(const TableState& table,
                                                         const RowRange& keys,
                                                         const ScanOptions& options) const {
  return ScanRows(parts_, {rows_.view, &table, rows_.moment}, keys, options);
}

absl::StatusOr<EntryId> Journal::LastIn(const RowRange& keys) const {
  WT_ASSIGN_OR_RETURN(const auto rows,
                      Scan(*rows_.table, keys, {.filter = Filter::StripValue(), .reversed = true}));
  Row row;
  if (!rows->Next(row)) {
    WT_RETURN_IF_ERROR(rows->status());
    return EntryId();
  }
  const std::optional<EntryId> id = ParseJournalKey(row.key());
  if (!id) return MalformedEntry();
  return *id;
}

absl::StatusOr<Positions> Journal::ReadPositions() const {
  Positions positions;
  for (RowRange keys = RowRange::All();;) {
    WT_ASSIGN_OR_RETURN(const EntryId last, LastIn(keys));
    if (last.origin == Origin{}) return positions;
    positions[last.origin] = last.time;
    keys = RowRange::Before(JournalKey({kFirstTime, last.origin}));
  }
}

absl::StatusOr<Timestamp> Journal::LastUpTo(EntryId id) const {
  WT_ASSIGN_OR_RETURN(
      const EntryId last,
      LastIn(RowRange::Closed(JournalKey({kFirstTime, id.origin}), JournalKey(id))));
  return last.time;
}

absl::StatusOr<Timestamp> Journal::FirstKept(Origin origin) const {
  WT_ASSIGN_OR_RETURN(const std::string note, ReadNote({kFirstTime, origin}));
  ByteReader in(note);
  return ReadTime(in);
}

absl::StatusOr<std::string> Journal::ReadNote(EntryId id) const {
  WT_ASSIGN_OR_RETURN(const Row row,
                      ReadRow(parts_->versions, parts_->meter, rows_, JournalKey(id), {}));
  return std::string(row.empty() ? "" : row.cells().front().value());
}

absl::Status Journal::ForEachEntry(
    const Positions& after, absl::FunctionRef<absl::StatusOr<bool>(JournalEntry&)> visit) const {
  std::vector<OriginCursor> cursors(after.size());
  for (auto cursor = cursors.begin(); const auto& [origin, time] : after) {
    const RowRange keys =
        RowRange::RightOpen(Successor(JournalKey({time, origin})), JournalKey({kLastTime, origin}));
    WT_ASSIGN_OR_RETURN(cursor->rows, Scan(*rows_.table, keys, {.piece_bytes = kMaxRowBytes / 4}));
    WT_RETURN_IF_ERROR((cursor++)->Advance());
  }
  while (true) {
    const auto next = std::ranges::min_element(cursors, {}, [](const OriginCursor& cursor) {
      return std::pair(cursor.ended, cursor.entry.id);
    });
    if (next == cursors.end() || next->ended) return absl::OkStatus();
    WT_ASSIGN_OR_RETURN(const bool more, visit(next->entry));
    if (!more) return absl::OkStatus();
    WT_RETURN_IF_ERROR(next->Advance());
  }
}

absl::StatusOr<Positions> Journal::StartsFor(const Positions& theirs) const {
  WT_ASSIGN_OR_RETURN(const Positions own, ReadPositions());
  Positions starts;
  for (const auto& [origin, time] : own) {
    if (const Timestamp start = PositionOf(theirs, origin); start < time) starts[origin] = start;
  }
  return starts;
}

uint64_t Journal::DiskBytes() const {
  uint64_t bytes = 0;
  rows_.table->ForEachSlice([&bytes](const Slice& slice) { bytes += slice.bytes; });
  return bytes;
}

void WriteNote(BatchBuilder& builder, EntryId id, std::string_view value) {
  builder.batch().WriteEntry(builder.view().journal->id(), id, value);
}

absl::StatusOr<Committer*> CommitterOf(const SharedParts& parts) {
  if (parts->committer != nullptr) return parts->committer;
  return FailedPrecondition("the database was opened read-only");
}

absl::Status SyncCommits(const SharedParts& parts) {
  WT_ASSIGN_OR_RETURN(Committer* const committer, CommitterOf(parts));
  std::unique_ptr<BatchBuilder> builder = committer->builders().Take();
  absl::Status status =
      committer->Commit(*builder, {.sync = true}, [] { return absl::OkStatus(); });
  committer->builders().Return(std::move(builder));
  return status;
}

absl::Status ChangeCatalogAsReplica(
    const SharedParts& parts,
    absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide) {
  WT_ASSIGN_OR_RETURN(Committer* const committer, CommitterOf(parts));
  return committer->ChangeCatalog([decide](const View& view) {
    absl::StatusOr<CatalogChange> change = decide(view);
    if (change.ok()) change->by_replication = true;
    return change;
  });
}

CatalogChange MembershipChange(const View& view, Membership membership) {
  TableDefinition journal = JournalWith(view, std::move(membership));
  return {.edit = {journal.id, std::move(journal)}};
}

}  // namespace widetable::internal
