#ifndef WIDETABLE_STORAGE_REPLICATION_JOURNAL_H_
#define WIDETABLE_STORAGE_REPLICATION_JOURNAL_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/backfill/database_parts.h"
#include "storage/changes/journal_format.h"
#include "widetable/changes.h"

namespace widetable::internal {

// For each origin, the time of its last entry. Whoever has an entry has all earlier ones of its
// origin, so this says all that a cluster has.
using Positions = std::map<Origin, Timestamp>;

// kFirstTime if it has no entry of `origin`.
inline Timestamp PositionOf(const Positions& positions, Origin origin) {
  const auto found = positions.find(origin);
  return found != positions.end() ? found->second : kFirstTime;
}
// Raises each of `positions` to that of `others`.
void Advance(Positions& positions, const Positions& others);

void AppendPositions(std::string& out, const Positions& positions);
Positions ReadPositions(ByteReader& in);

struct JournalEntry {
  EntryId id = {};
  std::string bytes = {};

  EntryHead head() const {
    ByteReader in(bytes);
    return EntryHead::Read(in);
  }
  // Calls `visit` with each mutation and drop, and the name of its table. It may change the record.
  absl::Status ForEachChange(
      absl::FunctionRef<absl::Status(std::string_view, ChangeRecord&)> visit) const;
};

// The journal of a replicated database, and the database around it, at one moment.
class Journal {
 public:
  // FailedPrecondition if the database is not replicated.
  static absl::StatusOr<Journal> Read(const SharedParts& parts);
  Journal(SharedParts parts, TableReading rows)
      : parts_(std::move(parts)), rows_(std::move(rows)) {}

  const View& view() const { return *rows_.view; }
  const Membership& membership() const { return *view().membership(); }
  // Reads any table at that moment.
  absl::StatusOr<std::unique_ptr<RowStream>> Scan(const TableState& table, const RowRange& keys,
                                                  const ScanOptions& options) const;

  absl::StatusOr<Positions> ReadPositions() const;
  // The time of the last entry of `id.origin` that is not after `id.time`, or kFirstTime.
  absl::StatusOr<Timestamp> LastUpTo(EntryId id) const;
  // The entries of `origin` before this time have been trimmed. Its last entry never is.
  absl::StatusOr<Timestamp> FirstKept(Origin origin) const;
  // The value in the row with the key of `id`, or nothing.
  absl::StatusOr<std::string> ReadNote(EntryId id) const;

  // Visits the entries that follow `after`, in the order of their ids, while `visit` returns true.
  // It leaves out the origins that `after` lacks.
  absl::Status ForEachEntry(const Positions& after,
                            absl::FunctionRef<absl::StatusOr<bool>(JournalEntry&)> visit) const;
  // Where to start for the entries that a holder of `theirs` lacks.
  absl::StatusOr<Positions> StartsFor(const Positions& theirs) const;

  uint64_t DiskBytes() const;

 private:
  // The last key in `keys`.
  absl::StatusOr<EntryId> LastIn(const RowRange& keys) const;

  SharedParts parts_;
  TableReading rows_;
};

// Adds to a batch what Journal::ReadNote returns. It is allowed on a full disk.
void WriteNote(BatchBuilder& builder, EntryId id, std::string_view value);

// FailedPrecondition if the database is read-only.
absl::StatusOr<Committer*> CommitterOf(const SharedParts& parts);
// Makes all commits so far survive a power cut.
absl::Status SyncCommits(const SharedParts& parts);
// Commits a change of the catalog that is neither checked nor given an entry.
absl::Status ChangeCatalogAsReplica(
    const SharedParts& parts, absl::FunctionRef<absl::StatusOr<CatalogChange>(const View&)> decide);
// The change that only stores `membership`.
CatalogChange MembershipChange(const View& view, Membership membership);

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_REPLICATION_JOURNAL_H_
