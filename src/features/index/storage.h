// The table that holds an index. For an asynchronous one: its families, and the row that says what
// it is and how far it has come. docs/file-formats.md describes the format.
#ifndef WIDETABLE_FEATURES_INDEX_STORAGE_H_
#define WIDETABLE_FEATURES_INDEX_STORAGE_H_

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/model/index_keys.h"
#include "widetable/byte_range.h"
#include "widetable/changes.h"
#include "widetable/database.h"
#include "widetable/filter.h"
#include "widetable/index.h"
#include "widetable/schema.h"
#include "widetable/table.h"
#include "widetable/timestamp.h"

namespace widetable::internal {

// Maps a row's key to the value code of its entry, so that the old entry can be found after the
// value changes.
inline constexpr std::string_view kPointerFamily = "pointer";

// How long a column's newest cell is kept after its timestamp.
using Lifetime = std::chrono::microseconds;
inline constexpr Lifetime kForever = Lifetime::max();

struct Declaration {
  IndexSchema schema = {};
  ChangeToken created = {};  // Only for an asynchronous index.

  friend bool operator==(const Declaration&, const Declaration&) = default;
};

// What the handles of an index share.
struct OpenIndex {
  OpenIndex(Database home, Table table, Declaration stored);
  // The same index, in another handle of its table.
  OpenIndex(const OpenIndex& index, Table table)
      : database(index.database),
        store(std::move(table)),
        declaration(index.declaration),
        newest(index.newest) {}

  // `index "n" of table "t"`, for messages.
  std::string Title() const;
  const IndexSchema& schema() const { return declaration.schema; }

  const Database database;
  const Table store;
  const Declaration declaration;
  // Passes the indexed cell of a row.
  const Filter newest;
};

// The index reflects the table as of `position` or later, except in the two ranges.
struct Progress {
  // Initially a default token, which belongs to no stream.
  ChangeToken position = {};
  // The rows that a fill or a rebuild has yet to read.
  std::optional<RowRange> unread = RowRange::All();
  // The rows of the last record, if it was a DropRows, whose entries have yet to be removed.
  std::optional<RowRange> dropped = std::nullopt;
  // Whether the first fill has finished, that is, whether `unread` has ever become nullopt.
  bool filled = false;
  // While there are unread rows: the time as of which the index was last whole, or was created.
  Timestamp whole_at = {};
  // The lifetime of the indexed cells as of `position`. Entries and pointers have the same
  // lifetime.
  Lifetime lifetime = kForever;
};

// InvalidArgument if `name` cannot be an index's.
absl::StatusOr<std::string> StoreName(std::string_view table, std::string_view name);
TableSchema StoreSchema();

// Absent if the store's creation went no further than the table.
absl::StatusOr<std::optional<Declaration>> ReadDeclaration(const Table& store);
absl::Status WriteDeclaration(const Table& store, const Declaration& declaration);

// For the table of a synchronous index.
absl::StatusOr<bool> IsFilled(const Table& store);

absl::StatusOr<Progress> ReadProgress(const OpenIndex& index);
absl::Status WriteProgress(const OpenIndex& index, const Progress& progress);

// Makes entries and pointers expire with the cells whose timestamps they bear.
absl::Status SetLifetime(const OpenIndex& index, Lifetime lifetime);

}  // namespace widetable::internal

#endif  // WIDETABLE_FEATURES_INDEX_STORAGE_H_
