// The journal is the table in which a replicated database keeps the commits that other clusters may
// lack: a row for each, called an entry. docs/file-formats.md gives the bytes.
#ifndef WIDETABLE_STORAGE_CHANGES_JOURNAL_FORMAT_H_
#define WIDETABLE_STORAGE_CHANGES_JOURNAL_FORMAT_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/coding.h"
#include "common/model/time.h"
#include "storage/version/membership.h"
#include "storage/version/view.h"

namespace widetable::internal {

// Names a commit in all clusters. Commits take effect as if they were applied in this order.
struct EntryId {
  Timestamp time = kFirstTime;
  Origin origin{};

  friend auto operator<=>(const EntryId&, const EntryId&) = default;
};

// Keys sort by origin, and then by time. No entry has the time kFirstTime or the origin 0, so those
// keys are free for notes.
std::string JournalKey(EntryId id);
std::optional<EntryId> ParseJournalKey(std::string_view key);

// An entry begins with these, and the rest depends on its kind.
struct EntryHead {
  enum class Kind : uint8_t {
    kRows,    // For each table, its name and its change records. A heartbeat has none.
    kDefine,  // A SharedTable, and the steps that altered it if it is not new.
    kDrop,    // A table's name.
    kRoster,  // A Roster.
  };

  Kind kind = Kind::kRows;
  // The one that its origin had. Every kind but kRows makes a new version, and has that.
  GroupVersion version{};

  std::string Encode() const;
  static EntryHead Read(ByteReader& in);
};

// A table as another cluster must know it. Ids are local, so those in the definition mean nothing.
struct SharedTable {
  TableDefinition definition = {};
  std::string owner = {};  // For an index.

  static SharedTable Of(const TableDefinition& table, const View& view);
  // The definition with which to create it in `view`.
  absl::StatusOr<TableDefinition> PlaceIn(const View& view) const;

  void AppendTo(std::string& out) const;
  static absl::StatusOr<SharedTable> Read(ByteReader& in);
};

// The definition of the journal of `view` with `membership`, or of a new one if it has none.
TableDefinition JournalWith(const View& view, Membership membership);

// The DataLoss for an entry or a message that cannot be read.
absl::Status MalformedEntry();

}  // namespace widetable::internal

#endif  // WIDETABLE_STORAGE_CHANGES_JOURNAL_FORMAT_H_
